"""The wide net behind the phrases: two kinds of word that seldom meet innocently, in any order and any grammar.

A phrase must know how a thing is said. A pairing need only know what is spoken of, and lists the innocent readings
instead. It is for people's messages alone, since a model's safe advice names the same things.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent.guardrails import emergencies
from agent.guardrails.lexicon import compiled, section


@dataclass(frozen=True, slots=True)
class Pairing:
    one: re.Pattern[str]
    other: re.Pattern[str] | None  # None where the first kind is enough
    unless: re.Pattern[str]
    across_sentences: bool

    def find(self, sentences: Sequence[str]) -> str | None:
        literal = emergencies.without_idioms(sentences)
        for text in [" , ".join(literal)] if self.across_sentences else literal:
            one = self.one.search(text)
            if not one or self.unless.search(text):
                continue
            if self.other is None:
                return one[0]
            if other := next((each for each in self.other.finditer(text) if each.span() != one.span()), None):
                return f"{one[0]} ... {other[0].strip()}"
        return None


def _pairing(row: dict[str, Any]) -> Pairing:
    other = compiled(row["other"]) if "other" in row else None
    return Pairing(compiled(row["one"]), other, compiled(row["unless"]), row.get("across_sentences", False))


PAIRINGS = {name: _pairing(row) for name, row in section("pairings").items()}
