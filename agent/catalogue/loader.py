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
    """The one that ships with Beltwatch. Whoever starts an agent loads it, and passes it in."""
    return parse_catalogue(BUILT_IN.read_text("utf-8"))


def parse_catalogue(text: str, signatures: str | None = None) -> Catalogue:
    """With the fitted signatures that ship with Beltwatch, unless others are given."""
    signatures = SIGNATURES.read_text("utf-8") if signatures is None else signatures
    try:
        added = {"signatures": tomllib.loads(signatures), "digest": sha256((text + signatures).encode()).hexdigest()}
        return Catalogue.model_validate(tomllib.loads(text) | added)
    except tomllib.TOMLDecodeError as error:
        raise CatalogueError(f"The catalogue is not valid TOML: {error}.") from None
    except ValidationError as error:
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, problem["loc"]))
        why = problem["msg"].removeprefix("Value error, ")
        raise CatalogueError(f"The catalogue{key and f', at {key}'}: {why}.") from None
