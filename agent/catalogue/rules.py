"""A site's own names for alarms."""

import re
from dataclasses import dataclass

from agent.words import normalise, wildcard
from sim.events import Place

IGNORED = "ignore"


@dataclass(frozen=True, slots=True)
class AlarmRule:
    """What the alarms that fit a pattern mean. In the pattern, `*` stands for any characters."""

    pattern: str
    means: str  # an `AlarmCode`, a cause, or `IGNORED`
    where: Place | None = None

    def fits(self, text: str) -> bool:
        return self._match(text) is not None

    def rest(self, text: str) -> str:
        """The text in lower case, without the words that the pattern spells out."""
        match = self._match(text)
        if match is None:
            return normalise(text, (), split_tags=False)
        rest = match.string
        for group in range(match.re.groups, 0, -1):
            if match[group]:
                rest = f"{rest[: match.start(group)]} {rest[match.end(group) :]}"
        return rest

    def _match(self, text: str) -> re.Match[str] | None:
        return wildcard(self.pattern).match(normalise(text, (), split_tags=False))
