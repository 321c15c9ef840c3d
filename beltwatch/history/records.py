"""An incident in a plant's history."""

import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from agent import codec
from agent.memory.episodes import Episode
from agent.observations import Observation
from agent.verdicts import UNKNOWN
from beltwatch.store.plants import IncidentRow

EPOCH = datetime(1970, 1, 1)


def moment(t: float) -> datetime:
    """On the plant's own clock, to the second."""
    return EPOCH + timedelta(seconds=t // 1)


@dataclass(frozen=True, slots=True)
class IncidentFacts:
    """What the records say, whatever the cause."""

    start_t: float
    end_t: float
    downtime_s: float | None  # None where they do not say
    alarms: int
    first: str  # the words of its first alarm or sign
    kind: str  # the same for incidents that begin alike
    waited_t: tuple[float, float] | None  # from and until; set where parcels only backed up or failed to come
    is_open: bool = False  # the conveyor still stood when the records ended


@dataclass(frozen=True, slots=True)
class IncidentDiagnosis:
    cause: str = UNKNOWN  # only one that the agent would give advice for
    suspected: str | None = None  # or else its best guess
    confidence: float = 0.0
    text: str = ""
    seen_before: int = 0
    likes: tuple[int, ...] = ()  # the earlier incidents on this conveyor that are most like it
    cites: tuple[int, ...] = ()  # those whose named causes swayed it


@dataclass(frozen=True, slots=True)
class PlantIncident:
    asset: str
    number: int  # on its conveyor, in time order
    facts: IncidentFacts
    diagnosis: IncidentDiagnosis
    named: str | None = None  # the cause that a person gave
    named_by: str = ""

    @property
    def cause(self) -> str:
        return self.named or self.diagnosis.cause


@dataclass(frozen=True, slots=True)
class IncidentDetail:
    """All that the agent needs to judge it again, and to remember it."""

    observations: tuple[Observation, ...]
    episode: Episode | None = None  # without the cause that a person gave


_DETAIL = TypeAdapter(IncidentDetail)


def as_row(incident: PlantIncident, detail: IncidentDetail) -> IncidentRow:
    return IncidentRow(
        incident.asset, incident.number, codec.dump(incident), zlib.compress(_DETAIL.dump_json(detail), 3)
    )


def from_row(row: IncidentRow) -> tuple[PlantIncident, IncidentDetail]:
    return codec.load(PlantIncident, row.summary), _DETAIL.validate_json(zlib.decompress(row.detail))
