"""The catalogue in which a stored line's history is read."""

from hashlib import sha256

from agent.catalogue import Catalogue
from beltwatch.site import Site, no_site, parse_site
from beltwatch.store import Store


def stored_site(text: str) -> Site:
    return parse_site(text, "The stored site file", is_stored=True) if text else no_site()


def line_catalogue(store: Store, line: str, site: Site | None = None) -> Catalogue:
    """The catalogue of `site`, or else of the line's latest run. It also knows its earlier sites' causes."""
    used = [stored_site(text).catalogue for text in store.sites.of_line(line)]
    catalogue = site.catalogue if site else next(iter(used), no_site().catalogue)
    former = {key: cause for old in reversed(used) for key, cause in old.causes.items() if key not in catalogue.causes}
    digest = sha256(repr((catalogue.digest, [old.digest for old in used])).encode()).hexdigest()
    return catalogue.model_copy(update={"former": former, "digest": digest}) if former else catalogue
