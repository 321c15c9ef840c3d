"""A plant's export, whether it holds alarms or signals."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import merge

from agent.catalogue import Catalogue
from beltwatch.errors import BadInput
from beltwatch.inputs.journals import alarm_events, alarms_by_asset
from beltwatch.inputs.logs.cells import tidy
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.logs.records import Clock, Log
from beltwatch.inputs.logs.times import shape_of
from beltwatch.inputs.reading import DateOrderNeeded, Reading
from beltwatch.inputs.signals.events import signal_events
from beltwatch.inputs.signals.reading import SignalExport, read_signals
from beltwatch.inputs.signals.series import Series
from beltwatch.inputs.signals.shapes import signal_shape
from beltwatch.inputs.tables import Source, Table, TableFile
from beltwatch.jobs import Progress, no_progress
from sim.events import DAY_S, Event, Part


def read_export(
    file: TableFile,
    sample: Table,
    choices: Reading,
    tags: Mapping[Part, str],
    asset: str = "",
    progress: Progress = no_progress,
) -> Log | SignalExport:
    if shape := signal_shape(sample, choices, tags):
        return read_signals(file, sample, shape, choices, tags, asset or tags.get(Part.CONVEYOR, ""), progress)
    return read_log(file.whole(progress), choices, progress)


def shape_key(table: Table) -> str:
    """The same for exports with the same columns, whatever their encoding, separator or letter case."""
    names = (re.sub(r"[^a-z0-9]", "", name.casefold()) for name in table.headers)
    return (
        "|".join(names)
        if table.titles is not None
        else "|".join(str(shape_of(tidy(cell))) for cell in table.cells.iloc[0])
    )


def export_events(
    catalogue: Catalogue, source: Source, name: str, choices: Reading
) -> tuple[Iterator[Event], list[str]]:
    """For `diagnose`: the events, timed from the midnight before the first, and how the file was read."""
    file = TableFile(source, name, choices)
    sample = file.sample()
    try:
        read = read_export(file, sample, choices, catalogue.tags)
    except DateOrderNeeded:  # with only one date, it does not matter which that is
        read = read_export(file, sample, replace(choices, day_first=True), catalogue.tags)
        first_t, last_t = read.span_t
        if first_t // DAY_S != last_t // DAY_S:
            raise
    if isinstance(read, SignalExport):
        first = int(read.span_t[0] // DAY_S)
        days = (
            (day - first, {role: Series(each.t - first * DAY_S, each.value) for role, each in samples.items()})
            for day, samples in read.by_day()
        )
        return signal_events(days), [roles_in_words(read), *read.notes[1:]]
    if choices.signals:
        raise BadInput(f"--signal names nothing in {file.name}, which was read as a log of alarms.")
    if read.clock is Clock.DATES:
        raise BadInput(
            f"{file.name} gives dates but no time of day, so its alarms have no order. `analyze` counts them."
        )
    alarms = alarms_by_asset(catalogue, read, None, shift_s=-(read.span_t[0] // DAY_S) * DAY_S)
    each_asset = (alarm_events(catalogue, own, asset or None) for asset, own in alarms.items())
    in_order = enumerate(merge(*each_asset, key=lambda alarm: alarm.t), 1)
    return (replace(alarm, id=number) for number, alarm in in_order), list(read.notes[1:])


def roles_in_words(signals: SignalExport) -> str:
    unused = len(signals.tags) - len(signals.roles)
    roles = ", ".join(f"{role} = {name}" for role, name in signals.roles.items())
    return f"Signals: {roles}{f'; {unused} more not used' * bool(unused)}. --signal changes that."
