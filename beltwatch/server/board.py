"""The trainer's view of every line at once."""

from dataclasses import dataclass

from beltwatch.live.snapshot import Snapshot
from beltwatch.server.viewed_line import ViewedLine
from beltwatch.store.classes import Seat
from beltwatch.training.debrief import Debrief
from sim.views import FaultRecord


@dataclass(frozen=True, slots=True)
class BoardRow:
    seat: Seat
    snapshot: Snapshot
    faults: tuple[FaultRecord, ...] | None  # None where they are hidden from this viewer
    last: Debrief | None


def board_row(lens: ViewedLine, seat: Seat) -> BoardRow:
    snapshot = lens.snapshot
    finished = snapshot.drill is None or snapshot.drill.over
    last = next(iter(lens.debriefs(1).values()), None) if finished else None
    return BoardRow(seat, snapshot, lens.active_faults(), last)
