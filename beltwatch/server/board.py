"""The trainer's view of every line at once."""

from dataclasses import dataclass

from beltwatch.live.snapshot import Snapshot
from beltwatch.server.viewed_line import ViewedLine
from beltwatch.store.records import Seat
from beltwatch.training.debrief import Debrief
from beltwatch.training.drill import DrillView, drill_of
from sim.views import FaultRecord


@dataclass(frozen=True, slots=True)
class BoardRow:
    seat: Seat
    snapshot: Snapshot
    drill: DrillView | None
    faults: tuple[FaultRecord, ...] | None  # None where they are hidden from this viewer
    last: Debrief | None


def board_row(line: ViewedLine, seat: Seat) -> BoardRow:
    snapshot = line.snapshot
    drill = drill_of(snapshot)
    last = next(iter(line.debriefs(1).values()), None) if drill is None or drill.over else None
    return BoardRow(seat, snapshot, drill, line.active_faults(), last)
