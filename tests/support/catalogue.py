from agent.catalogue import load_catalogue
from beltwatch.site import no_site

NO_SITE = no_site()
CATALOGUE = load_catalogue()


def built_in(line):
    return CATALOGUE
