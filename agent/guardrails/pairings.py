"""Pairings: rules that fire when two kinds of word meet in a message, in any order and any grammar.

A phrase must know how a thing is said. A pairing need only know what is spoken of, and lists the innocent readings
instead. It is for people's messages alone, since a model's safe advice names the same things.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from agent.guardrails import emergencies
from agent.guardrails.lexicon import compiled, section


@dataclass(frozen=True, slots=True)
class Pairing:
    one: re.Pattern[str]
    other: re.Pattern[str] | None  # None where the first kind is enough
    unless: re.Pattern[str]
    across_sentences: bool


def find(name: str, sentences: Sequence[str]) -> str | None:
    """The words that set off the pairing of that name, if any do."""
    pairing, literal = _pairing(name), emergencies.without_idioms(sentences)
    for text in [" , ".join(literal)] if pairing.across_sentences else literal:
        one = pairing.one.search(text)
        if not one or pairing.unless.search(text):
            continue
        if pairing.other is None:
            return one[0]
        for other in pairing.other.finditer(text):
            if other.span() != one.span():
                return f"{one[0]} ... {other[0].strip()}"
    return None


@cache
def _pairing(name: str) -> Pairing:
    row = section("pairings")[name]
    other = compiled(row["other"]) if "other" in row else None
    return Pairing(compiled(row["one"]), other, compiled(row["unless"]), row.get("across_sentences", False))
