"""What an agent has learned about its line, and its record against what people found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agent import codec
from agent.memory.episodes import Episode
from agent.memory.items import Item, ItemKind
from sim.events import Place

LATEST = 10
SHOWN = 40


@dataclass(frozen=True, slots=True)
class VerifiedCause:
    cause: str
    episodes: tuple[Episode, ...]  # oldest first

    @property
    def right(self) -> int:
        """How often the agent had named it."""
        return sum(each.guess == self.cause for each in self.episodes)

    @property
    def steps(self) -> tuple[str, ...]:
        return next((each.steps for each in reversed(self.episodes) if each.steps), ())

    @property
    def usual_place(self) -> Place | None:
        """Where most of them were, if there were several."""
        places = Counter(found.place for each in self.episodes for found in each.outcomes if found.cause == self.cause)
        place, count = places.most_common(1)[0]
        return place if count > max(1, len(self.episodes) / 2) else None


@dataclass(frozen=True, slots=True)
class TrackRecord:
    """The agent's last word on each incident whose cause people have verified, oldest first."""

    verified: tuple[Episode, ...]
    unverified: int

    @classmethod
    def of(cls, items: Sequence[Item]) -> "TrackRecord":
        bodies = [item.body for item in items if item.kind is ItemKind.EPISODE]
        told = (codec.load(Episode, body) for body in bodies if body["found"] or body["review"] or body["named"])
        verified = sorted((each for each in told if each.outcomes), key=lambda each: each.incident)
        return cls(tuple(verified), len(bodies) - len(verified))

    @property
    def right(self) -> int:
        return sum(each.guess in each.causes for each in self.verified)

    @property
    def latest(self) -> "TrackRecord":
        return TrackRecord(self.verified[-LATEST:], 0)

    @property
    def shown(self) -> tuple[Episode, ...]:
        return self.verified[-SHOWN:]

    @property
    def causes(self) -> list[VerifiedCause]:
        """The commonest first."""
        counts = Counter(cause for each in reversed(self.verified) for cause in sorted(each.causes))
        return [
            VerifiedCause(cause, tuple(each for each in self.verified if cause in each.causes))
            for cause, _ in counts.most_common()
        ]
