"""Finding the episodes that look like an incident, exactly and at nearly the same cost however many there are.

Each episode has one bit in Python's long integers, and each code a mask of the episodes that hold it. Comparing an
incident with every episode is then a few dozen ANDs and ORs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from math import ceil, sqrt

from agent.context import Recurrence
from agent.episodes import Episode, Recalled
from agent.likeness import ALIKE_AT, Pattern, likeness

SHORTLIST = 8
LESSON_AT = 0.65


class EpisodeIndex:
    """Add episodes oldest first."""

    def __init__(self, episodes: Iterable[Episode] = ()) -> None:
        self._rebuild(episodes)

    def _rebuild(self, episodes: Iterable[Episode]) -> None:
        self._episodes: dict[int, Episode] = {}
        self._slot_of: dict[int, int] = {}
        self._by_code: defaultdict[str, int] = defaultdict(int)
        self._by_size: defaultdict[int, int] = defaultdict(int)
        self._corrected = 0
        self._next_slot = 0
        for episode in episodes:
            self.put(episode)

    def __len__(self) -> int:
        return len(self._slot_of)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._episodes.values())

    def get(self, incident: int) -> Episode | None:
        return self._episodes[self._slot_of[incident]] if incident in self._slot_of else None

    def put(self, episode: Episode) -> None:
        """Add an episode, or update its outcome."""
        slot = self._slot_of.setdefault(episode.incident, self._next_slot)
        bit = 1 << slot
        if slot == self._next_slot:
            self._next_slot += 1
            self._by_size[len(episode.pattern)] |= bit
            for sign in episode.pattern:
                self._by_code[sign.code] |= bit
        self._episodes[slot] = episode
        self._corrected = self._corrected | bit if episode.corrected_to else self._corrected & ~bit

    def remove(self, incident: int) -> None:
        if incident not in self._slot_of:
            return
        slot = self._slot_of.pop(incident)
        episode, keep = self._episodes.pop(slot), ~(1 << slot)
        self._by_size[len(episode.pattern)] &= keep
        self._corrected &= keep
        for sign in episode.pattern:
            self._by_code[sign.code] &= keep
        if self._next_slot > 2 * len(self) + 64:
            self._rebuild(list(self))

    def recall(self, pattern: Pattern, at_least: float = ALIKE_AT) -> tuple[Recurrence, list[Recalled]]:
        """How many episodes share `at_least` this overlap of codes with `pattern`, and the likest few, best first."""
        sharing = self._sharing(pattern)
        tiers = sorted(
            (
                (shared / sqrt(len(pattern) * size), tier)
                for size, sized in self._by_size.items()
                for shared in range(max(1, ceil(at_least * sqrt(len(pattern) * size) - 1e-9)), len(sharing) - 1)
                if shared <= size and (tier := sized & sharing[shared] & ~sharing[shared + 1])
            ),
            reverse=True,
        )
        alike = sum(tier for _, tier in tiers)  # the tiers share no bit
        if not alike:
            return Recurrence(), []
        first, last = self._episodes[(alike & -alike).bit_length() - 1], self._episodes[alike.bit_length() - 1]
        shortlist = islice((episode for _, tier in tiers for episode in self._newest(tier)), SHORTLIST)
        recalled = [Recalled(episode, likeness(pattern, episode.pattern)) for episode in shortlist]
        recalled.sort(key=lambda each: each.likeness, reverse=True)
        return Recurrence(alike.bit_count(), first.start_t, last.start_t), recalled

    def corrected(self, pattern: Pattern) -> list[Recalled]:
        """The newest episodes that people corrected and that look like `pattern`, or began like it."""
        if not self._corrected or not pattern:
            return []
        near = self._corrected & self._sharing(pattern)[ceil(len(pattern) / 2)]
        recalled = (
            Recalled(each, max(likeness(pattern, each.pattern), likeness(pattern, each.pattern[: len(pattern)])))
            for each in islice(self._newest(near), 8 * SHORTLIST)
        )
        return list(islice((each for each in recalled if each.likeness >= LESSON_AT), SHORTLIST))

    def _sharing(self, pattern: Pattern) -> list[int]:
        """Entry n marks the episodes that hold at least n of the pattern's codes."""
        sharing = [-1] + [0] * (len(pattern) + 1)
        for seen, sign in enumerate(pattern, start=1):
            holding = self._by_code.get(sign.code, 0)
            for n in range(seen, 0, -1):
                sharing[n] |= sharing[n - 1] & holding
        return sharing

    def _newest(self, mask: int) -> Iterator[Episode]:
        while mask:
            slot = mask.bit_length() - 1
            yield self._episodes[slot]
            mask ^= 1 << slot
