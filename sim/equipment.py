"""As much of a site as the simulator needs. It is a scenario's `[site]` table, so that a saved run stands alone."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from sim.events import FIELD_CHECKS, FieldCheck, Part
from sim.kinds import FAULTS, FaultRow
from sim.tables import FileTable, one_of, seconds, words

NEEDS = ("nothing", "stop", "lock_out")

Tag = Annotated[
    str,
    BeforeValidator(lambda tag: " ".join(str(tag).split()) if type(tag) in (str, int) else tag),
    Field(min_length=1, max_length=40),
]
Tags = Annotated[dict[Part, Tag], Field(description=f"a tag of 1 to 40 characters, for any of {', '.join(Part)}")]


class CheckTable(FileTable):
    """A site's own field check, or its way of making a built-in one."""

    label: Annotated[str | None, words(80)] = None
    duration_s: Annotated[float | None, seconds(1, 3_600)] = None
    needs: Annotated[Literal["nothing", "stop", "lock_out"] | None, one_of(*NEEDS)] = None

    def as_check(self, name: str) -> FieldCheck:
        """The field check that this table describes. A built-in one never needs less safety than it does elsewhere."""
        usual = FIELD_CHECKS.get(name) or FieldCheck(name.replace("_", " ").capitalize(), 60, needs_stop=False)
        return FieldCheck(
            " ".join((self.label or usual.label).split()),
            self.duration_s or usual.duration_s,
            needs_stop=usual.needs_stop or self.needs in ("stop", "lock_out"),
            needs_lock_out=usual.needs_lock_out or self.needs == "lock_out",
        )


class Equipment(FileTable):
    """A site's tags, alarm wordings, faults and checks."""

    tags: Tags = {}
    alarms: Annotated[dict[str, Annotated[str, words(120)]], Field(description="words for each code@source")] = {}
    faults: Annotated[dict[str, FaultRow], Field(description="a table for each fault")] = {}
    checks: Annotated[dict[str, CheckTable], Field(description="a table for each check")] = {}

    @property
    def rows(self) -> dict[str, FaultRow]:
        """Every kind of fault that can be injected."""
        return FAULTS | {kind: row for kind, row in self.faults.items() if kind not in FAULTS}

    @property
    def field_checks(self) -> dict[str, FieldCheck]:
        return FIELD_CHECKS | {name: table.as_check(name) for name, table in self.checks.items()}


NO_EQUIPMENT = Equipment()
