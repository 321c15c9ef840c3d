from agent.catalogue import load_catalogue

CATALOGUE = load_catalogue()
