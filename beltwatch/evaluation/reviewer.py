"""The simulated reviewer, who tells every strategy the same things."""

from collections.abc import Sequence
from random import Random

from agent.memory.bank import Memory
from agent.memory.episodes import Episode, Review
from beltwatch.evaluation.judging import present
from sim.views import FaultRecord

LOOK_ALIKE_SLIPS = 0.5  # of its mistakes; the rest are any other cause


class Reviewer:
    """It gives each incident its true cause, but never while that fault is still on the line."""

    def __init__(self, memory: Memory, wrong_labels: float) -> None:
        self._memory, self._wrong_labels = memory, wrong_labels
        self.waiting: list[Episode] = []

    def decide(self, truth: Sequence[FaultRecord], seed: int, *, run_is_over: bool = False) -> None:
        for episode in list(self.waiting):
            faults = present(truth, episode.start_t, episode.end_t)
            if run_is_over or all(fault.end_s is not None for fault in faults):
                self.waiting.remove(episode)
                labels = [self._label(fault, seed) for fault in faults]
                if labels:
                    agrees = episode.guess in labels
                    self._memory.review(episode.incident, Review(agrees, episode.guess if agrees else labels[0]))

    def _label(self, fault: FaultRecord, seed: int) -> str:
        """Drawn for the fault, so that it is the same whatever the agent said."""
        rng, catalogue = Random(f"{seed}/reviewer/{fault.id}"), self._memory.catalogue
        if rng.random() >= self._wrong_labels:
            return fault.kind
        alike = catalogue.look_alikes([fault.kind]) if rng.random() < LOOK_ALIKE_SLIPS else []
        return rng.choice(alike or [cause for cause in catalogue.causes if cause != fault.kind])
