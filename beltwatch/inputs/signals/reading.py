"""Reading a historian's export a block at a time, into the samples of each conveyor's signals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
import pandas as pd

from agent.alarms.assets import asset_key, conveyors_in
from beltwatch.errors import BadInput
from beltwatch.inputs.account import Account
from beltwatch.inputs.cells import Floats
from beltwatch.inputs.reading import (
    NO_COLUMN,
    ColumnRole,
    DateOrder,
    DateOrderNeeded,
    Question,
    Reading,
    RowRule,
    SignalRole,
    TimeUnit,
    column_answer,
    listed,
    quoted,
    rule_answer,
)
from beltwatch.inputs.signals.cells import AMPS, MPS, is_bad, unit_in, values_of
from beltwatch.inputs.signals.layout import MAX_TAGS, SignalLayout
from beltwatch.inputs.signals.roles import EYES, METERS, SOME_EYE, SWITCHES, Tag, assign_roles, role_named, tag_meant
from beltwatch.inputs.signals.series import Series, by_day, merged, pack, unpack
from beltwatch.inputs.tables import Skipped, Table, TableFile, by_reason
from beltwatch.inputs.time_columns import (
    Clock,
    Times,
    direction,
    instants,
    read_times,
    unit_named,
    with_days,
    years_off,
    zone_facts,
    zone_question,
)
from beltwatch.inputs.times import HOUR_S, clock_changes, iso_day
from beltwatch.inputs.vocabulary import plain
from beltwatch.jobs import Progress
from sim.events import DAY_S, Part

OFF_SHARES = {SignalRole.CURRENT: 0.12, SignalRole.SPEED: 0.05}  # of the usual: a meter need not read quite zero


@dataclass(frozen=True, slots=True)
class ConveyorSignals:
    """One conveyor's samples: amps, metres a second, and 1 for blocked, pressed or running."""

    days: Mapping[SignalRole, Mapping[int, bytes]]  # packed
    roles: Mapping[SignalRole, str]
    chosen: Mapping[SignalRole, str]  # those that a person set, now or for an earlier export
    samples: int
    span_t: tuple[float, float]  # the first sample and the last, but for any that is dated years from the rest

    def by_day(self) -> Iterator[tuple[int, dict[SignalRole, Series]]]:
        for day in sorted({day for days in self.days.values() for day in days}):
            yield day, {role: unpack(day, days[day]) for role, days in self.days.items() if day in days}


@dataclass(frozen=True, slots=True)
class SignalExport:
    """A historian's export as it has been read. Its times are instants where a zone is known, and else wall times."""

    conveyors: Mapping[str, ConveyorSignals]  # by name; the name is empty where the file gives none
    tags: tuple[str, ...]  # all that the file has
    clock: Clock
    order: DateOrder | None
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    zone_s: float  # the first sample's offset from UTC, or 0 where no zone is known
    own_offset_s: float | None  # the first that the file itself gives
    timezone: str  # the zone that was applied to times that give none

    @property
    def span_t(self) -> tuple[float, float]:
        """The times of the first and the last sample."""
        spans = [signals.span_t for signals in self.conveyors.values()]
        return min(first_t for first_t, _ in spans), max(last_t for _, last_t in spans)


def read_signals(
    file: TableFile,
    sample: Table,
    layout: SignalLayout,
    reading: Reading,
    site_tags: Mapping[Part, str],
    asset: str,
    progress: Progress,
) -> SignalExport:
    """Read a table as a historian's export. Where it holds several conveyors, `asset` may pick one of them."""
    reader = _SignalReader(sample, layout, reading, site_tags)
    for block in file.blocks(progress):
        reader.read_block(block)
    names = list(reader.tags)
    for role, given in reading.signals.items():
        if given.casefold() != NO_COLUMN and not tag_meant(given, names):
            raise BadInput(f"--signal {role}: there is no one signal {quoted(given)}. The file has {listed(names)}.")
    read = {conveyor: reader.conveyor(conveyor or asset, keys) for conveyor, keys in reader.by_conveyor(asset).items()}
    conveyors = {conveyor: signals for conveyor, signals in read.items() if signals}
    if not conveyors:
        problem = f"None of {listed(names)} is named as a conveyor's current, speed or eye, and has a good sample."
        roles = f"Name a signal's role ({', '.join(SignalRole)})"
        raise Question(
            f"{problem} If it is an alarm log, name its codes with --code.", needs=("--signal ROLE=NAME", roles)
        )
    unused = len(names) - len({name for signals in conveyors.values() for name in signals.roles.values()})
    notes = [_roles_in_words(conveyors, unused), f"Read as {sample.form}.", *reader.notes]
    if reader.bad_samples:
        notes.append(f"Samples of bad quality, or with no number, count as gaps: {reader.bad_samples:,}.")
    times = reader.times
    zone_s = float(np.nan_to_num(instants(times, reading.timezone)[1][np.nanargmin(times.wall_t)]))
    how_read = times.clock, times.order, by_reason(reader.skipped), tuple(dict.fromkeys(notes))
    return SignalExport(conveyors, tuple(names), *how_read, zone_s, *zone_facts(times, reading.timezone))


def _roles_in_words(conveyors: Mapping[str, ConveyorSignals], unused: int) -> str:
    roles = dict.fromkeys(f"{role} = {name}" for own in conveyors.values() for role, name in own.roles.items())
    rest = f"; {unused} more not used" if unused else ""
    return f"Signals: {', '.join(list(roles)[:24])}{rest}. --signal changes that."


_Key = tuple[str, str]  # the machine that a row names, and the tag


class _SignalReader:
    """Gathers the samples of the tags that may get a role, in the file's order and on its own clock."""

    def __init__(self, sample: Table, layout: SignalLayout, reading: Reading, site_tags: Mapping[Part, str]) -> None:
        self.times = _sample_times(sample, layout.values[0].time, reading)
        self.tags: dict[str, Tag] = {}
        self.skipped: list[Skipped] = []
        self.notes, self.bad_samples = list(self.times.notes), 0
        self._reading = replace(reading, usual_order=self.times.order or reading.usual_order)
        self._is_clock_alone = (
            self.times.clock is Clock.RELATIVE and ":" in sample.cells[layout.values[0].time[0]].iloc[-1]
        )
        self._layout, self._site_tags = layout, site_tags
        self._spellings: dict[str, str] = {}
        self._parts: defaultdict[_Key, list[Series]] = defaultdict(list)
        self._chosen = [name for roles in (reading.signals, *reading.usual_signals.values()) for name in roles.values()]

    def read_block(self, block: Table) -> None:
        account, layout = Account(block, self._reading), self._layout
        if len(block.lines):
            account.filter()
            times = {names: self._block_times(block, names) for names in {column.time for column in layout.values}}
            account.leave_out_captions(np.any([~np.isnan(t) for t in times.values()], axis=0), layout.values[0].time[0])
            account.leave_out_bad(block.overlong, "more cells than the header has names")
            machines = block.labels(layout.machine)
            for column in layout.values:
                tags = block.labels([layout.tag_column] if layout.tag_column else [])
                names = [self._wanted_name(name if layout.tag_column else column.name) for name in tags.names]
                if not any(names):
                    continue
                t, (value, is_sample) = times[column.time], values_of(block.cells[column.name])
                account.leave_out_bad(np.isnan(t) & ~np.isnan(value), "no time that can be read")
                if column.quality:
                    value[is_bad(block.cells[column.quality], column.usual_quality)] = np.nan
                rows = np.flatnonzero(
                    account.kept & is_sample & ~np.isnan(t) & np.array([*map(bool, names)])[tags.index]
                )
                groups = pd.Series(rows).groupby((machines.index * len(names) + tags.index)[rows]).indices
                for places in groups.values():
                    own = rows[places]
                    self._parts[machines[own[0]], names[tags.index[own[0]]]].append(Series(t[own], value[own]))
            account.leave_out(np.all([np.isnan(t) for t in times.values()], axis=0), "no time and no value")
        self.skipped += account.skipped

    def _wanted_name(self, name: str) -> str:
        """Note a tag, and return its first spelling if it may get a role. Otherwise return nothing."""
        name = self._spellings.setdefault(name.casefold(), name)
        tag = self.tags.setdefault(name, self._layout.tags.get(name) or Tag(name, unit=unit_in(name)))
        if len(self.tags) > MAX_TAGS:
            raise BadInput(f"The file has over {MAX_TAGS:,} tags. Export those of fewer conveyors.")
        is_wanted = role_named(tag, self._site_tags) or any(tag_meant(given, [name]) for given in self._chosen)
        return name if is_wanted else ""

    def _block_times(self, block: Table, names: tuple[str, ...]) -> Floats:
        """Return instants where the file gives zones, and else wall times. A time that tags share is read once."""
        cells = block.cells[list(names)]
        is_new = (cells != cells.shift()).any(axis=1).to_numpy()
        reading = self._reading
        if self.times.clock is Clock.RELATIVE:  # so that a later block's larger numbers are not taken for dates
            reading = replace(reading, time_unit=reading.time_unit or unit_named(names[0]) or TimeUnit.SECONDS)
        (times,) = read_times([cells[is_new]], block.lines[is_new], reading)
        t: Floats = (times.wall_t - np.nan_to_num(times.offset_s))[np.cumsum(is_new) - 1]
        return t % DAY_S if self._is_clock_alone else t

    def by_conveyor(self, asset: str) -> dict[str, list[_Key]]:
        """Return each conveyor's tags. A tag that names none belongs to the only conveyor, or else to `asset`."""
        in_tags = conveyors_in(name for _, name in self._parts)
        spellings: dict[str, str] = {}
        groups: defaultdict[str, list[_Key]] = defaultdict(list)
        for machine, name in self._parts:
            conveyor = machine or in_tags[name]
            groups[spellings.setdefault(asset_key(conveyor), conveyor)].append((machine, name))
        unnamed = groups.pop("", [])
        picked = spellings.get(asset_key(asset)) if asset else None
        if picked or len(groups) == 1:
            only = picked or next(iter(groups))
            return {only: groups[only] + unnamed}
        chosen = [key for key in unnamed if any(tag_meant(given, [key[1]]) for given in self._chosen)]
        if unnamed and (asset or chosen or not groups or self._layout.machine):
            return {"": unnamed} if asset else {**groups, "": unnamed}
        if unnamed:
            self.notes.append(f"{listed([name for _, name in unnamed])} name no conveyor; --asset says whose they are.")
        return groups

    def conveyor(self, conveyor: str, keys: list[_Key]) -> ConveyorSignals | None:
        """Return the signals of one conveyor, or None if it has none that can be diagnosed."""
        samples: dict[str, Series] = {}
        for key in keys:
            parts = [*self._parts.pop(key), *([samples[key[1]]] if key[1] in samples else [])]
            samples[key[1]] = Series(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        chosen = self._chosen_for(conveyor, list(samples))
        named = {name: role_named(self.tags[name], self._site_tags) for name in samples}
        named = {name: role for name, role in named.items() if _can_be(role, samples[name])}
        meant = {role: tag_meant(given, list(samples)) or NO_COLUMN for role, given in chosen.items()}
        roles = assign_roles(named, meant, self._site_tags)
        if not roles or not (chosen or roles.keys() & {*METERS, *EYES}):
            return None
        days, count, ends = {}, 0, list[float]()
        for role, name in roles.items():
            if role in SWITCHES and not _can_be(role, samples[name]):
                raise BadInput(f"{quoted(name)} has more than two values, so it cannot be the {role} signal.")
            series = self._in_order(name, samples.pop(name))
            if role in SWITCHES:
                value = self._switched(role, name, series, is_turned=chosen.get(role, "").startswith("!"))
            else:
                value = self._scaled(role, self.tags[name], series)
            series = Series(series.t, np.where(np.isnan(series.value), np.nan, value))
            days[role] = {day: pack(day, part) for day, part in by_day(series)}
            strays = years_off(series.t) & (self.times.clock is Clock.CALENDAR)
            if strays.any():
                example = iso_day(series.t[strays][0])
                self.notes.append(f"Samples dated years from the rest, as on {example}, do not count as time covered.")
            count, ends = count + len(series.t), [*ends, *series.t[~strays][[0, -1]].tolist()]
            self.bad_samples += int(np.isnan(series.value).sum())
        if not roles.keys() & {*METERS, SignalRole.RUNNING}:
            self.notes.append("No signal says when the belt runs, so an ordinary stop may pass for a fault.")
        if roles.keys() >= {SignalRole.SPEED, SignalRole.SETPOINT}:
            self.notes.append("The speed is judged against its setpoint. Verdicts give it as at the first setpoint.")
        return ConveyorSignals(days, roles, chosen, count, (min(ends), max(ends)))

    def _chosen_for(self, conveyor: str, names: list[str]) -> dict[SignalRole, str]:
        """Return the roles that a person gave to these tags: now, or else for this conveyor's last export."""

        def is_there(given: str) -> bool:
            return given.casefold() == NO_COLUMN or tag_meant(given, list(self.tags)) in names

        usual = [
            roles
            for name, roles in self._reading.usual_signals.items()
            if asset_key(conveyor or name) == asset_key(name) and all(map(is_there, roles.values()))
        ]
        given = {role: name for role, name in self._reading.signals.items() if is_there(name)}
        return {**(usual[0] if len(usual) == 1 else {}), **given}

    def _in_order(self, name: str, written: Series) -> Series:
        """Return a tag's samples as instants, in time order. Asks where two different samples have the same time."""
        t, reading = written.t, self._reading
        if self._is_clock_alone:
            t = with_days(t)
        elif RowRule.RUN_ON in reading.rows and len(t) > 1:
            steps = np.diff(t)
            t = t[0] + np.append(0.0, np.cumsum(np.where(steps < 0, np.median(np.abs(steps)), steps)))
        elif self.times.clock is Clock.CALENDAR and np.isnan(self.times.offset_s).all():
            if not (reading.timezone or self.times.is_utc):
                _check_clock_changes(t[:: direction(t)])
            t = instants(replace(self.times, wall_t=t, offset_s=np.full(1, np.nan)), reading.timezone)[0]
        series = merged([Series(t, written.value)])
        if len(series.t) < len(t) and RowRule.SKIP_REPEATS not in reading.rows:
            lost = np.flatnonzero((series.at(t) != written.value) & ~np.isnan(written.value))
            if len(lost):
                raise self._same_times_question(name, len(lost), len(t), t[lost[0]])
        if len(series.t) < len(t):
            self.notes.append(
                f"Samples of {quoted(name)} with the time of another count once: {len(t) - len(series.t):,}."
            )
        return series

    def _same_times_question(self, name: str, lost: int, total: int, first_t: float) -> Question:
        answers = [
            column_answer(f"Take {quoted(c)} for the conveyor", ColumnRole.MACHINE, c) for c in self._layout.spare
        ]
        if self.times.clock is Clock.RELATIVE:
            answers.insert(0, rule_answer("Go on counting where the time starts again", RowRule.RUN_ON))
        answers = [*answers[:4], rule_answer("Keep only the first sample of each time", RowRule.SKIP_REPEATS)]
        when = f"{first_t:g} s" if self.times.clock is Clock.RELATIVE else f"{pd.Timestamp(first_t, unit='s')}"
        problem = (
            f"{lost:,} of {total:,} samples of {quoted(name)} differ from another with the same time, as at {when}."
        )
        return Question(problem, answers)

    def _scaled(self, role: SignalRole, tag: Tag, series: Series) -> Floats:
        """Return a meter's values in amps or metres a second. A belt that runs backwards reads as one that runs."""
        units, words = (AMPS, "amps") if role is SignalRole.CURRENT else (MPS, "metres a second")
        value, good = np.abs(series.value), np.abs(series.good.value)
        running = good[good > 0.1 * np.quantile(good, 0.995)] if len(good) else good
        off = OFF_SHARES.get(role, 0.0) * np.median(running) if len(running) else 0.0
        if units.get(tag.unit, 1) != 1:
            self.notes.append(f"{quoted(tag.name)} was turned from {tag.unit} into {words}.")
        elif tag.unit and tag.unit not in units and role in METERS:
            self.notes.append(f"{quoted(tag.name)} is in {tag.unit}. Verdicts give its figures, but call them {words}.")
        return np.where(value < off, 0.0, value * units.get(tag.unit, 1.0))

    def _switched(self, role: SignalRole, name: str, series: Series, *, is_turned: bool) -> Floats:
        """Return a switch's values, with 1 for blocked, pressed or running. Eyes and E-stops rest at 0."""
        t, value = series.changes
        lasted = pd.Series(np.diff(t, append=series.t[-1:])).groupby(value != 0)
        if role in EYES:
            longest = lasted.quantile(0.9) if len(t) > 10 else lasted.sum()
            rests_on, meant = longest.get(True, 0.0) > 2 * longest.get(False, 0.0), "blocked"
        elif role is SignalRole.ESTOP:
            rests_on, meant = bool(value[:1].any() if len(t) <= 2 else lasted.sum().idxmax()), "pressed"
        else:
            rests_on, meant = "stopped" in plain(name).split(), "running"
        is_inverted = bool(rests_on) != is_turned
        if is_inverted:
            other_way = Reading(signals={role: name if is_turned else f"!{name}"})
            self.notes.append(f"0 in {quoted(name)} was read as {meant}; {other_way.flags} turns that round.")
        switched: Floats = ((series.value != 0) != is_inverted).astype(np.float64)
        return switched


def _can_be(role: str | None, series: Series) -> bool:
    """Whether a tag's values fit a role. A switch has two values, and a meter has others than 0 and 1."""
    values = pd.unique(series.good.value)
    if role in (*SWITCHES, SOME_EYE):
        return 0 < len(values) <= 2
    return len(values) > 0 and role is not None and {*values[:3].tolist()} != {0.0, 1.0}


def _check_clock_changes(t: Floats) -> None:
    """Ask for the zone if samples repeat the hour that many clocks repeat, or skip just the one that they skip."""
    for change in clock_changes(t.min(), t.max()):
        near = t[np.abs(t - change.from_t - HOUR_S / 2) <= HOUR_S] - change.from_t
        within = near[(near >= 0) & (near < HOUR_S)]
        if change.is_forward and not len(within) and (near < 0).any() and (near >= HOUR_S).any():
            raise zone_question(change, "they skip an hour")
        if not change.is_forward and (np.diff(within) < 0).any():
            raise zone_question(change, "they go back")


def _sample_times(sample: Table, names: tuple[str, ...], reading: Reading) -> Times:
    """Read the sample's times. Signals run on from day to day, which settles whether the day or the month is first."""

    def read(reading: Reading) -> Times:
        return read_times([sample.cells[list(names)]], sample.lines, reading)[0]

    try:
        times = read(reading)
    except DateOrderNeeded:
        both = [read(replace(reading, day_first=day_first)) for day_first in (True, False)]
        near, far = sorted(both, key=lambda times: np.nanmax(times.wall_t) - np.nanmin(times.wall_t))
        days = np.unique(near.wall_t[~np.isnan(near.wall_t)] // DAY_S)
        if len(days) < 2 or np.diff(days).max() > 4 or np.nanmax(far.wall_t) - np.nanmin(far.wall_t) < 25 * DAY_S:
            raise
        which = "day" if near.order is DateOrder.DAY_FIRST else "month"
        times = replace(near, notes=(f"Dates were read {which} first, since the samples then run on from day to day.",))
    if np.isnan(times.wall_t).mean() > 0.5 or times.clock is Clock.DATES:
        problem = f"Most of {quoted(' + '.join(names))} cannot be read as a time of day."
        rows = sample.shown(np.arange(len(sample.lines)), repeat("no time of day"))
        raise Question(problem, rows=rows, needs=("--time", "Name another column"))
    return times
