"""Storing a debrief under its person, and reading it back."""

from dataclasses import replace

from agent import codec
from agent.catalogue import Catalogue
from beltwatch.store.drills import DrillRow
from beltwatch.store.lines import RunKey
from beltwatch.store.writer import LineWriter
from beltwatch.training.debrief import Debrief, debrief
from beltwatch.training.drill import SavedDrill
from beltwatch.training.record import DrillRecord


def write_debrief(catalogue: Catalogue, saved: SavedDrill, end_t: float, writer: LineWriter) -> None:
    """On a trainee's line it is the trainee's. On a shared one it is that of whoever first worked the line."""
    store, drill = writer.store, saved.drill
    record = DrillRecord.read(store, catalogue, RunKey(writer.line, saved.run), drill, end_t, saved.truth)
    seat = next((each for each in store.classes.seats() if each.line == writer.line and each.person), None)
    owner = seat.person if seat else drill.part.person if drill.part else None
    person = next((each for each in store.people.all() if each.id == owner), None)
    if owner is None and drill.worker:
        person = store.people.named_or_new(drill.worker, trusted=drill.trusted)
    told = debrief(record, person.name if person else "", by_code=bool(seat and seat.by_code))
    part = None if told.demonstrated_by else drill.part
    whose = {"sitting": part.sitting, "step": part.step} if part else {}
    writer.add_debrief(saved.run, end_t, codec.dump(told), person=person.id if person else None, **whose)


def read_debrief(row: DrillRow) -> Debrief:
    """Under its person's present name."""
    told = codec.load(Debrief, row.debrief)
    if row.name is None or row.name == told.trainee:
        return told
    before, after = f"{told.trainee}, operator", f"{row.name}, operator"
    timeline = tuple(replace(each, who=after) if each.who == before else each for each in told.timeline)
    return replace(told, trainee=row.name, timeline=timeline)
