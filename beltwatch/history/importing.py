"""Reading a file for a plant: with the choices saved for its shape, into the days that would be stored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any, NamedTuple

from agent.alarms import asset_key
from agent.alarms.assets import conveyors_in
from agent.catalogue import Catalogue
from agent.tokens import one_line
from beltwatch.errors import BadInput, checked_text
from beltwatch.history import alarm_report
from beltwatch.history.conveyors import Conveyors
from beltwatch.history.days import alarm_days
from beltwatch.history.files import ImportedFile, kept_copy
from beltwatch.history.zones import EPOCH, Zone
from beltwatch.inputs.exports import read_export, roles_in_words, shape_key
from beltwatch.inputs.journals import PlantAlarm, alarms_by_asset
from beltwatch.inputs.logs.records import Clock, Log
from beltwatch.inputs.reading import ColumnRole, Columns, Question, Reading, SignalRole, listed
from beltwatch.inputs.signals.reading import SignalExport
from beltwatch.inputs.tables import Source, Table, TableFile
from beltwatch.inputs.times import YEARS
from beltwatch.jobs import Progress
from beltwatch.reports import document
from beltwatch.reports.wording import counted
from beltwatch.store.plants import DayRow
from sim.events import DAY_S, Part

MAX_ASSET_CHARS = 80
MAX_ASSETS = 5_000
ONLY_CONVEYOR = "Conveyor"
SHOWN_ALARMS = 8
_NO_ROWS = document.Table((), ())
_KEPT_COLUMNS = (ColumnRole.TIME, ColumnRole.CODE, ColumnRole.TEXT, ColumnRole.MACHINE)


@dataclass(frozen=True, slots=True)
class Placing:
    """What a person may say of a file that does not say it."""

    asset: str = ""
    first_day: date | None = None


@dataclass(frozen=True, slots=True)
class ReadFile:
    about: ImportedFile
    copy: bytes  # its bytes, compressed
    days: tuple[DayRow, ...]
    notes: tuple[str, ...]
    skipped: document.Table = _NO_ROWS
    first_alarms: document.Table = _NO_ROWS
    columns: Columns = field(default_factory=dict)  # of a log
    tags: tuple[str, ...] = ()  # all those of a file of signals
    roles: Mapping[SignalRole, str] = field(default_factory=dict)
    chosen: Mapping[SignalRole, str] = field(default_factory=dict)


class OpenFile(NamedTuple):
    file: TableFile
    sample: Table
    choices: Reading
    last: ImportedFile | None  # the last export of this shape


@dataclass(frozen=True, slots=True)
class PlantReader:
    catalogue: Catalogue
    earlier: Sequence[ImportedFile]  # newest first
    conveyors: Sequence[str]  # the plant's
    has_dates: bool  # the plant has files with real dates
    timezone: str | None  # the plant's

    def open(self, source: Source, name: str, given: Reading) -> OpenFile:
        """With the choices of the last export of this shape, under those that are given now."""
        file = TableFile(source, name, given)
        sample = file.sample()
        for sheet in dict.fromkeys(each.choices.sheet for each in self.earlier if not given.sheet):
            if sheet in sample.sheets and not self._last_like(sample):
                other = TableFile(source, name, replace(given, sheet=sheet))
                if self._last_like(other_sample := other.sample()):
                    file, sample = other, other_sample
        if (last := self._last_like(sample)) is None:
            return OpenFile(file, sample, given, None)
        said: dict[str, Any] = {
            each.name: value for each in fields(given) if (value := getattr(given, each.name)) not in (None, (), {})
        }
        said["columns"] = {**last.choices.columns, **given.columns}
        choices = replace(last.choices, **said)
        choices = choices if sample.sheets else replace(choices, sheet=None)
        if choices.encoding != given.encoding and "utf" not in sample.form:  # other code pages are only guessed
            file = TableFile(source, name, choices)
            sample = file.sample()
        return OpenFile(file, sample, choices, last)

    def read(self, source: Source, name: str, given: Reading, placing: Placing, progress: Progress) -> ReadFile:
        return self.read_open(self.open(source, name, given), placing, progress)

    def read_open(self, opened: OpenFile, placing: Placing, progress: Progress) -> ReadFile:
        (file, sample, choices, last), name = opened, opened.file.name
        asset = checked_text(placing.asset, "conveyor's name", MAX_ASSET_CHARS)
        try:
            read = read_export(file, sample, choices, self.catalogue.tags, asset, progress)
        except BadInput as error:
            if last is None or isinstance(error, Question):
                raise
            raise BadInput(
                f"{error} The choices saved with {last.name} were used; give others, or undo that import."
            ) from error
        first_t, last_t = read.span_t
        shift_s, notes = self._shift(name, read.clock, first_t, placing.first_day)
        notes += [f"It has the shape of {last.name}, so it was read in the same way."] if last else []
        kept = replace(choices, day_first=None, usual_order=read.order or choices.usual_order)
        span = first_t + shift_s, last_t + shift_s

        digest, copy = kept_copy(file.source)

        def about(holds: str, saved: Reading, days: Sequence[DayRow], selected: Iterable[str]) -> ImportedFile:
            zone = Zone(read.timezone) if read.own_offset_s is None else Zone(offset_s=read.own_offset_s)
            summary = f"{holds}, from {zone.local(span[0])} to {zone.local(span[1])}."
            return ImportedFile(
                one_line(name, 200),
                shape_key(sample),
                saved,
                summary,
                *span,
                digest=digest,
                conveyors=tuple(sorted({day.asset for day in days})),
                selected=tuple(selected),
                offset_s=read.own_offset_s,
                timezone=read.timezone,
            )

        if isinstance(read, Log):
            columns = {role: read.columns[role] for role in _KEPT_COLUMNS if read.columns[role]} | dict(choices.columns)
            kept = replace(kept, columns=numbered(columns, sample.headers))
            days = self._alarm_days(name, read, asset, shift_s)
            on = list(Conveyors(day.asset for day in days).spellings)
            holds = f"{counted(len(read), 'alarm')} on {on[0] if len(on) == 1 else f'{len(on)} conveyors'}"
            listings = alarm_report.skip_reasons(read), alarm_report.alarms(read, SHOWN_ALARMS)
            conditions = (f"{column}={value}" for column, value in choices.where)
            return ReadFile(
                about(holds, kept, days, conditions), copy, days, (*read.notes, *notes), *listings, read.columns
            )
        on_one = self._asset(name, asset or self._named_in(read))
        kept = replace(kept, signals={}, usual_signals={**choices.usual_signals, on_one: read.chosen})
        days = tuple(
            DayRow(on_one, role, day + int(shift_s // DAY_S), data=data)
            for role, own in read.days.items()
            for day, data in own.items()
        )
        holds = f"{counted(read.samples, 'sample')} of {counted(len(read.roles), 'signal')} on {on_one}"
        notes = [roles_in_words(read), *read.notes, *notes]
        stored = about(holds, kept, days, read.roles.values())
        return ReadFile(stored, copy, days, tuple(notes), tags=read.tags, roles=read.roles, chosen=read.chosen)

    def _last_like(self, sample: Table) -> ImportedFile | None:
        return next((each for each in self.earlier if each.shape == shape_key(sample)), None)

    def _shift(self, name: str, clock: Clock, first_t: float, first_day: date | None) -> tuple[float, list[str]]:
        if clock is not Clock.RELATIVE:
            return 0.0, []
        if first_day and first_day.year not in YEARS:
            raise BadInput(f"The first day of {name} must be from {YEARS[0]} to {YEARS[-1]}, not {first_day}.")
        if first_day:
            return ((first_day - EPOCH.date()).days - first_t // DAY_S) * DAY_S, []
        if self.has_dates:
            raise Question(
                f"{name} has no dates, and this plant's history has.", "Say on which day it begins with --date."
            )
        return 0.0, ["The file has no dates, so its days are counted from 1970-01-01; --date changes that."]

    def _alarm_days(self, name: str, log: Log, asset: str, shift_s: float) -> tuple[DayRow, ...]:
        by_asset = alarms_by_asset(self.catalogue, log, asset or None, shift_s)
        if len(by_asset) > MAX_ASSETS:
            raise Question(f"{name} names over {MAX_ASSETS:,} machines.", "Name their column with --machine.")
        gathered: dict[str, list[PlantAlarm]] = {}
        for machine, alarms in by_asset.items():
            machine = machine or (self._asset(name, "") if len(by_asset) == 1 else "Unnamed")
            gathered.setdefault(one_line(machine, MAX_ASSET_CHARS), []).extend(alarms)
        return tuple(day for machine, alarms in gathered.items() for day in alarm_days(machine, alarms))

    def _asset(self, name: str, named: str) -> str:
        """A file's conveyor. A file that names none is about the site's conveyor, or the plant's only one."""
        named = named or self.catalogue.tags.get(Part.CONVEYOR, "")
        if not named and len(self.conveyors) > 1:
            problem = f"{name} does not say which conveyor it is about, and this plant has {listed(self.conveyors)}."
            raise Question(problem, "Name it with --asset.")
        return named or next(iter(self.conveyors), ONLY_CONVEYOR)

    def _named_in(self, signals: SignalExport) -> str:
        """`CV101 v [m/s]` names a conveyor, if no other of the signals in use names another."""
        named = {asset_key(name): name for name in conveyors_in(signals.roles.values()).values() if name}
        return named.popitem()[1] if len(named) == 1 else ""


def numbered(columns: Columns, headers: list[str]) -> Columns:
    """Names that are not ASCII give way to their places, which hold in any encoding."""
    return {
        role: tuple(str(headers.index(n) + 1) if n in headers and not n.isascii() else n for n in names)
        for role, names in columns.items()
    }
