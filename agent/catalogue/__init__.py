"""The faults that the agent knows: what each looks like, what settles it and what to do about it."""

from agent.catalogue.loader import CatalogueError, load_catalogue, parse_catalogue
from agent.catalogue.schema import Catalogue, Cause

__all__ = ["Catalogue", "CatalogueError", "Cause", "load_catalogue", "parse_catalogue"]
