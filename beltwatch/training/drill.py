"""One drill as it goes along. It holds the truth, and so stays on the line's own thread; `DrillView` does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from beltwatch.live.snapshot import Snapshot


class DrillStep(StrEnum):
    """The real sequence, in order."""

    ACKNOWLEDGE = "acknowledge"
    STOP = "stop"
    LOCK_OUT = "lock out"
    CHECK = "check"
    REPAIR = "repair"
    UNLOCK = "unlock"
    RESET = "reset"
    START = "start"


@dataclass(frozen=True, slots=True)
class DrillView:
    """What anyone on the line may know of its drill."""

    first_run: int  # rewinding adds runs; rows from this one on belong to the drill
    start_t: float
    group: str  # shared by lines that were given the same fault at once
    first_alarm_t: float | None
    named: tuple[str | None, ...]
    hinted: bool
    verdict_hidden: bool
    done: frozenset[DrillStep]
    unsafe: bool
    over: bool


def drill_of(snapshot: Snapshot) -> DrillView | None:
    return snapshot.script if isinstance(snapshot.script, DrillView) else None


def in_drill(snapshot: Snapshot) -> bool:
    return isinstance(snapshot.script, DrillView) and not snapshot.script.over


@dataclass(frozen=True, slots=True)
class Naming:
    t: float
    cause: str | None  # None says that nothing is wrong


@dataclass(frozen=True, slots=True)
class Drill:
    name: str
    description: str
    first_run: int
    start_t: float
    hides_verdict: bool
    group: str = ""
    first_alarm_t: float | None = None
    namings: tuple[Naming, ...] = ()
    hint_t: float | None = None
    plant_t: float | None = None  # when the trainer asked for a wrong advisory
    skips: tuple[tuple[float, float], ...] = ()  # the trainer's, which cost the trainee no time
    end_t: float | None = None
    rewinds: int = 0

    @property
    def over(self) -> bool:
        return self.end_t is not None

    @property
    def verdict_hidden(self) -> bool:
        return self.hides_verdict and not (self.over or self.namings or self.hint_t is not None)

    def view(self, done: Sequence[DrillStep], *, unsafe: bool) -> DrillView:
        return DrillView(
            first_run=self.first_run,
            start_t=self.start_t,
            group=self.group,
            first_alarm_t=self.first_alarm_t,
            named=tuple(each.cause for each in self.namings),
            hinted=self.hint_t is not None,
            verdict_hidden=self.verdict_hidden,
            done=frozenset(done),
            unsafe=unsafe,
            over=self.over,
        )

    def elapsed_s(self, from_t: float, to_t: float) -> float:
        skipped_s = sum(max(0.0, min(end, to_t) - max(start, from_t)) for start, end in self.skips)
        return max(0.0, to_t - from_t - skipped_s)

    def rewound(self, t: float) -> "Drill":
        """As it stood at `t`. A drill that ended later is under way again."""

        def by_then(moment: float | None) -> float | None:
            return moment if moment is not None and moment <= t else None

        return replace(
            self,
            first_alarm_t=by_then(self.first_alarm_t),
            namings=tuple(each for each in self.namings if each.t < t),
            hint_t=by_then(self.hint_t),
            plant_t=by_then(self.plant_t),
            skips=tuple((start, min(end, t)) for start, end in self.skips if start < t),
            end_t=by_then(self.end_t),
            rewinds=self.rewinds + 1,
        )
