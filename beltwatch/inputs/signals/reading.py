"""Reading a historian's export a block at a time, into each role's samples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from agent.alarms import asset_key
from beltwatch.errors import BadInput
from beltwatch.inputs.logs.cells import labels_of
from beltwatch.inputs.logs.columns import wanted_values
from beltwatch.inputs.logs.records import Clock, Floats, Mask
from beltwatch.inputs.logs.times import Times, read_times
from beltwatch.inputs.logs.vocabulary import plain
from beltwatch.inputs.reading import (
    NO_COLUMN,
    DateOrder,
    DateOrderNeeded,
    Question,
    Reading,
    SignalRole,
    TimeUnit,
    quoted,
)
from beltwatch.inputs.signals.cells import AMPS, MPS, is_bad, unit_in, values_of
from beltwatch.inputs.signals.roles import ANALOGUE, EYES, SignalTag, roles_of
from beltwatch.inputs.signals.series import Series, by_day, merged, pack, unpack
from beltwatch.inputs.signals.shapes import MAX_TAGS, SignalShape
from beltwatch.inputs.tables import Table, TableFile
from beltwatch.jobs import Progress
from sim.events import DAY_S, Part

LOOKED_AT_DAYS = 5
OFF_SHARES = {SignalRole.CURRENT: 0.12, SignalRole.SPEED: 0.05}  # of the usual: a meter need not read quite zero

PackedDays = dict[int, bytes]


@dataclass(frozen=True, slots=True)
class SignalExport:
    """Amps, metres a second, and 1 for blocked, pressed or running. What reads next to nothing is 0."""

    days: Mapping[SignalRole, PackedDays]
    roles: Mapping[SignalRole, str]
    chosen: Mapping[SignalRole, str]  # those that a person set, now or for an earlier export
    tags: tuple[str, ...]  # all that the file has
    samples: int
    span_t: tuple[float, float]  # the first sample and the last
    clock: Clock
    order: DateOrder | None
    notes: tuple[str, ...]
    own_offset_s: float | None = None
    timezone: str = ""

    def by_day(self) -> Iterator[tuple[int, dict[SignalRole, Series]]]:
        for day in sorted({day for days in self.days.values() for day in days}):
            yield day, {role: unpack(day, days[day]) for role, days in self.days.items() if day in days}


def read_signals(
    file: TableFile,
    sample: Table,
    shape: SignalShape,
    choices: Reading,
    tags: Mapping[Part, str],
    asset: str,
    progress: Progress,
) -> SignalExport:
    times = _first_times(sample, shape.columns[0].time, choices)
    reader = _BlockReader(shape, replace(choices, usual_order=times.order or choices.usual_order), times.clock)
    for block in file.blocks(progress):
        reader.read(block)
    found = [
        SignalTag(name, shape.descriptions.get(name, ""), shape.units.get(name) or unit_in(name), _some_days(days))
        for name, days in reader.pieces.items()
    ]
    if not any(len(each.samples.good.t) for each in found):
        raise BadInput(f"{file.name} holds no good sample: its values are all empty, words or of bad quality.")
    chosen = {**_usual(choices, asset, reader.pieces), **choices.signals}
    roles, days = roles_of(found, chosen, tags, asset), dict[SignalRole, PackedDays]()
    notes, samples, bad, ends = [f"Read as {sample.form}.", *times.notes], 0, 0, list[float]()
    for role, tag in roles.items():
        is_turned = chosen.get(role, "").startswith("!")
        convert, note = _scale(role, tag) if role in ANALOGUE else _sense(role, tag, is_turned=is_turned)
        notes += [note] * bool(note)
        days[role] = {}
        for day, pieces in sorted(reader.pieces[tag.name].items()):
            t, value = merged(map(partial(unpack, day), pieces))
            days[role][day] = pack(day, Series(t, np.where(np.isnan(value), np.nan, convert(value))))
            samples, bad, ends = samples + len(t), bad + int(np.isnan(value).sum()), [*ends, t[0], t[-1]]
    if not ends:
        raise BadInput(f"--signal leaves {file.name} with no signal to read.")
    notes += [f"Samples of bad quality, or with no number, were left out: {bad:,}."] * bool(bad)
    notes += [f"Rows with {reason} were skipped: {count:,}." for reason, count in reader.skipped.items() if count]
    if not roles.keys() & {*ANALOGUE, SignalRole.RUNNING}:
        notes.append("No signal says when the belt runs, so an ordinary stop may pass for a fault.")
    names = {role: tag.name for role, tag in roles.items()}
    span_t = float(min(ends)), float(max(ends))
    return SignalExport(
        days, names, chosen, tuple(reader.pieces), samples, span_t, times.clock, times.order, tuple(notes)
    )


def _usual(choices: Reading, asset: str, names: Collection[str]) -> Mapping[SignalRole, str]:
    """What was last chosen for this conveyor, if the file has those tags."""
    there = {NO_COLUMN, *map(plain, names)}
    fitting = {
        conveyor: roles
        for conveyor, roles in choices.usual_signals.items()
        if asset_key(asset or conveyor) == asset_key(conveyor)
        and all(any(plain(tag) in each for each in there) for tag in roles.values())
    }
    return fitting.popitem()[1] if len(fitting) == 1 else {}


class _BlockReader:
    def __init__(self, shape: SignalShape, choices: Reading, clock: Clock) -> None:
        self.pieces: defaultdict[str, defaultdict[int, list[bytes]]] = defaultdict(lambda: defaultdict(list))
        self.skipped = Counter[str]()
        self._shape, self._choices, self._clock = shape, choices, clock
        self._last_t: dict[tuple[str, ...], float] = {}
        self._spellings: dict[str, str] = {}

    def read(self, block: Table) -> None:
        if not len(block.lines):
            return
        times = {names: self._times(block, names) for names in {each.time for each in self._shape.columns}}
        timed, wanted = np.any([~np.isnan(t) for t in times.values()], axis=0), _matching(block, self._choices)
        self.skipped.update(
            {"no time that can be read": int((~timed).sum()), "too many cells": int(block.overlong.sum())}
        )
        for column in self._shape.columns:
            value, is_sample = values_of(block.cells[column.name])
            if column.quality:
                value = np.where(is_bad(block.cells[column.quality], column.usual_quality), np.nan, value)
            series = Series(times[column.time], value)
            kept = is_sample & wanted & ~block.overlong & ~np.isnan(series.t)
            if column.tag is None:
                self._keep(column.name, series.take(kept))
                continue
            tags = labels_of(block.cells[column.tag])
            for place, name in enumerate(tags.names):
                self._keep(name, series.take(kept & (tags.index == place)))
                if len(self.pieces) > MAX_TAGS:
                    raise BadInput(f"{block.name} has over {MAX_TAGS} tags. Export those of one conveyor.")

    def _keep(self, name: str, series: Series) -> None:
        for day, part in by_day(series):
            self.pieces[self._spellings.setdefault(name.casefold(), name)][day].append(pack(day, part))

    def _times(self, block: Table, names: tuple[str, ...]) -> Floats:
        """Each time is read once, however many tags share it. Times with no date go on from the last block's."""
        cells = block.cells[list(names)]
        is_new = (cells != cells.shift()).any(axis=1).to_numpy()
        (times,) = read_times([cells[is_new]], block.lines[is_new], self._choices)
        if self._clock is Clock.RELATIVE and times.clock is not Clock.RELATIVE:
            (times,) = read_times(
                [cells[is_new]], block.lines[is_new], replace(self._choices, time_unit=TimeUnit.SECONDS)
            )
        t: Floats = (times.t + np.nan_to_num(times.offset_s))[np.cumsum(is_new) - 1]
        read = t[~np.isnan(t)]
        if self._clock is Clock.RELATIVE and len(read) and cells[names[0]].str.contains(":").any():
            shift_s = max(0.0, np.ceil((self._last_t.get(names, 0.0) - 3_600 - read[0]) / DAY_S)) * DAY_S
            t, self._last_t[names] = t + shift_s, read[-1] + shift_s
        return t


def _first_times(sample: Table, names: tuple[str, ...], choices: Reading) -> Times:
    """Signals run on from day to day, which settles dates that could be day first or month first."""

    def read(choices: Reading) -> Times:
        return read_times([sample.cells[list(names)]], sample.lines, choices)[0]

    try:
        times = read(choices)
    except DateOrderNeeded:
        both = [read(replace(choices, day_first=each)) for each in (True, False)]
        near, far = sorted(both, key=lambda each: np.nanmax(each.t) - np.nanmin(each.t))
        days = np.unique(near.t[~np.isnan(near.t)] // DAY_S)
        if len(days) < 2 or np.diff(days).max() > 4 or np.nanmax(far.t) - np.nanmin(far.t) < 25 * DAY_S:
            raise
        which = "day" if near.order is DateOrder.DAY_FIRST else "month"
        times = replace(near, notes=(f"Dates were read {which} first, since the samples then run on from day to day.",))
    if np.isnan(times.t).mean() > 0.5 or times.clock is Clock.DATES:
        problem = f"Most of {quoted(' + '.join(names))} cannot be read as a time of day."
        raise Question(problem, "Name another column with --time.", sample.shown(np.arange(len(sample.lines))))
    return times


def _matching(block: Table, choices: Reading) -> Mask:
    matches = np.ones(len(block.lines), dtype=bool)
    for name, values in wanted_values(block, choices).items():
        matches &= block.cells[name].str.strip().str.casefold().isin(values).to_numpy()
    return matches


def _some_days(days: Mapping[int, list[bytes]]) -> Series:
    fullest = sorted(days, key=lambda day: -sum(map(len, days[day])))[:LOOKED_AT_DAYS]
    series = merged(unpack(day, piece) for day in fullest for piece in days[day])
    return (
        series
        if len(series.changes.t) * 2 > len(series.t)
        else merged([series.changes, series.take(slice(None, None, 10))])
    )


def _scale(role: SignalRole, tag: SignalTag) -> tuple[Callable[[Floats], Floats], str]:
    """A belt that runs backwards reads as one that runs."""
    units, name = (AMPS, "amps") if role is SignalRole.CURRENT else (MPS, "metres a second")
    values = np.abs(tag.samples.good.value)
    running = values[values > 0.1 * np.quantile(values, 0.995)] if len(values) else values
    off, factor = OFF_SHARES[role] * np.median(running) if len(running) else 0.0, units.get(tag.unit, 1.0)
    note = f"{quoted(tag.name)} was turned from {tag.unit} into {name}." * (factor != 1)
    if tag.unit and tag.unit not in units:
        note = f"{quoted(tag.name)} is in {tag.unit}. Verdicts give its figures as they are, but call them {name}."
    return lambda value: np.where(np.abs(value) < off, 0.0, np.abs(value) * factor), note


def _sense(role: SignalRole, tag: SignalTag, *, is_turned: bool) -> tuple[Callable[[Floats], Floats], str]:
    """A switch may be wired either way. An eye rests clear in a lull, and an E-stop rests released."""
    t, value = tag.samples.changes
    lasted = pd.Series(np.diff(t, append=tag.samples.t[-1:])).groupby(value != 0)
    if role in EYES:
        longest = lasted.quantile(0.9) if len(t) > 10 else lasted.sum()
        rests_on = longest.get(True, 0.0) > 2 * longest.get(False, 0.0)
    elif role is SignalRole.ESTOP:
        rests_on = bool(value[:1].any()) if len(t) <= 2 else bool(lasted.sum().idxmax())
    else:
        rests_on = "stopped" in plain(tag.name).split()
    is_inverted = bool(rests_on) != is_turned
    meant = "blocked" if role in EYES else "pressed" if role is SignalRole.ESTOP else "running"
    note = (
        f'0 in {quoted(tag.name)} was read as {meant}; --signal "{role}={"!" * (not is_turned)}{tag.name}" turns that'
        " round."
    )
    return lambda value: ((value != 0) != is_inverted).astype(np.float64), note * is_inverted
