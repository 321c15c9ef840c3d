"""Reading a catalogue from TOML."""

import tomllib
from functools import cache
from hashlib import sha256
from importlib.resources import files

from pydantic import ValidationError

from agent.catalogue.schema import Catalogue

BUILT_IN = files("agent.catalogue") / "conveyor.toml"
SIGNATURES = files("agent.catalogue") / "signatures.toml"


class CatalogueError(ValueError):
    """The message names the key and what is wrong with it."""


@cache
def load_catalogue() -> Catalogue:
    """The catalogue that ships with Beltwatch."""
    return parse_catalogue(BUILT_IN.read_text("utf-8"))


def parse_catalogue(text: str, signatures: str | None = None) -> Catalogue:
    """Read a catalogue from TOML. It gets the shipped signatures, unless others are given."""
    signatures = SIGNATURES.read_text("utf-8") if signatures is None else signatures
    try:
        added = {"signatures": tomllib.loads(signatures), "digest": sha256((text + signatures).encode()).hexdigest()}
        return Catalogue.model_validate(tomllib.loads(text) | added)
    except tomllib.TOMLDecodeError as error:
        raise CatalogueError(f"The catalogue is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = ".".join(map(str, problem["loc"]))
        why = problem["msg"].removeprefix("Value error, ")
        where = f", at {key}" if key else ""
        raise CatalogueError(f"The catalogue{where}: {why}.") from None
