"""Which conveyor an alarm is about. A part's tag, such as M1 or PE2, names none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent.catalogue import Catalogue
from agent.catalogue.wordings import normalised
from sim.events import Alarm, Part

MAX_CHARS = 500
FAMILIES = ("conveyor|conveyer|conv|cnv|cvr|cv|belt|bc", "line")  # a line may hold several conveyors
_CONVEYOR = re.compile(rf"(?i)(?<![a-z])(?:{FAMILIES[0]})[-_ ]?\d+(?:-\d+)*")
_NOT_A_NAME = (
    r"(?![./:]?\d| ?(?:%|m/s|mps|fpm|amps?|m?s|secs?|seconds?|min|minutes?|mm?|k?v|kw|hz|times)(?![a-z])| a\b)"
)


def with_assets(catalogue: Catalogue, alarms: Sequence[Alarm]) -> list[Alarm]:
    """An alarm that names no conveyor is about the site's own, or else about the one that was last named."""
    tag = catalogue.tags.get(Part.CONVEYOR, "")
    prefix = re.match(r"[a-z]*", normalised(tag))
    families = (FAMILIES[0] + (f"|{prefix[0]}" if prefix and prefix[0] else ""), *FAMILIES[1:])
    for family in families:
        named = [_named(each.text, family) for each in alarms]
        if any(named):
            own = _named(tag, family)
            last, placed = own or next(filter(None, named)), []
            for alarm, name in zip(alarms, named, strict=True):
                last = name or own or last
                placed.append(replace(alarm, asset=tag if last == own else f"{family.partition('|')[0]} {last}"))
            return placed
    return list(alarms)


def _named(text: str, family: str) -> str | None:
    """`Conveyor 7`, `CV7` and `CV-007` are one conveyor. The first that is named is the one reported."""
    text = re.sub(r"(?<=[a-zA-Z] )([A-Z])\b(?![-/])", r"#\1", text[:MAX_CHARS])  # "conveyor A", but not "a"
    text = normalised(re.sub(r"(?<=\d)[-_.](?=\d)", "/", text))  # the groups of `CV-01-020` are one number
    number = r"\d{1,6}(?:/\d{1,6}){0,3}[a-z]?"
    found = re.search(rf"\b(?:{family}) ?(?:(?:no\.? |number |#|c )?({number})\b{_NOT_A_NAME}|#([a-z])\b)", text)
    return re.sub(r"\b0+(?=\d)", "", found[1] or found[2]).replace("/", "-") if found else None


def asset_key(name: str) -> str:
    """The same for `CV-101`, `cv101` and `Conveyor 101`."""
    words = [each.lstrip("0") or each for each in re.findall(r"[^\W\d_]+|\d+", name.casefold())]
    is_spelt_out = len(words) > 1 and re.fullmatch(FAMILIES[0], words[0])
    return " ".join(["conveyor", *words[1:]] if is_spelt_out else words) or name


def conveyor_in(text: str) -> str:
    """As it is spelt there: `CV101` in `Hub.CV101_Jam`. Empty if the text names none."""
    found = _CONVEYOR.search(text[:MAX_CHARS])
    return found[0] if found else ""


def conveyors_in(texts: Iterable[str]) -> dict[str, str]:
    """Each that they name, by its `asset_key`."""
    return {asset_key(each): each for each in map(conveyor_in, texts) if each}


def catalogue_for(catalogue: Catalogue, asset: str | None) -> Catalogue:
    """A site's tags and lock-out are those of its own conveyor, and of no other."""
    tag = catalogue.tags.get(Part.CONVEYOR)
    if not (asset and tag) or asset_key(asset) == asset_key(tag):
        return catalogue
    return catalogue.model_copy(update={"tags": {}, "lock_out": (), "digest": f"{catalogue.digest} elsewhere"})
