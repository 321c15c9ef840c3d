"""Testing a reading against the file itself. What the data settles is settled; for the rest, a person is asked."""

import re

import numpy as np
import pandas as pd

from beltwatch.inputs.logs.cells import renamed
from beltwatch.inputs.logs.records import Floats, Labels, Mask
from beltwatch.inputs.logs.times import Shape, is_even, shape_of
from beltwatch.inputs.logs.vocabulary import OF_ALARMS, Word, meaning, speaks_of_trouble
from beltwatch.inputs.reading import ColumnRole, Columns, Question, listed, quoted
from beltwatch.inputs.tables import Table
from sim.events import DAY_S

YEARS_OFF_S = 2 * 365 * DAY_S
STRAY_SHARE = 0.1
LOOKED_AT = 300  # names, or cells


def years_off(t: Floats, kept: Mask) -> Mask:
    """The few rows that lie years from all the rest, as after a clock has been reset."""
    times = np.sort(t[kept])
    groups = np.split(times, np.flatnonzero(np.diff(times) > YEARS_OFF_S) + 1)
    most = max(groups, key=len)
    reach_s = max(YEARS_OFF_S, 5 * (most[-1] - most[0]))
    strays: Mask = kept & ((t < most[0] - reach_s) | (t > most[-1] + reach_s))
    return strays if strays.sum() <= max(STRAY_SHARE * len(times), len(times) >= 5) else np.zeros_like(strays)


def is_too_coarse(code: Labels, text: Labels, kept: Mask) -> bool:
    """Whether each code stands for several alarms, as `HI` does, which only their texts tell apart."""
    wording = renamed(text, [re.sub(r"[\d.,]+", "", name) for name in text.names])
    rows = pd.DataFrame({"code": code.index, "wording": wording.index})[kept & text.where(bool)]
    codes, pairs = rows["code"].nunique(), len(rows.drop_duplicates())
    are_remarks = 2 * pairs > len(rows) and (codes > 1 or len(rows) > 20)  # people's own words seldom repeat
    shared = rows["code"].map(rows.groupby("code")["wording"].nunique()) > 1
    return bool(codes and pairs >= 2 * codes and shared.mean() > 0.5 and not are_remarks and 2 * len(rows) > kept.sum())


def check_codeless(table: Table, columns: Columns, codeless: Mask, worded: Mask) -> None:
    """Rows with a text and no code are skipped. If they are most rows, another column must say that they differ."""
    lost = codeless & worded
    if 2 * lost.sum() <= len(lost):
        return
    for name in table.unused(columns):
        cells = table.cells[name]
        if cells.nunique() <= 10 and set(cells[lost]).isdisjoint(cells[~codeless]) and all(map(bool, set(cells[lost]))):
            return
    code, text = (" + ".join(columns[role]) for role in (ColumnRole.CODE, ColumnRole.TEXT))
    problem = f"{lost.sum():,} of {len(lost):,} rows have a text and nothing in {quoted(code)}."
    remedy = f'Count them by their text with --code "{text}", or skip them with --code "{code}".'
    rows = np.arange(len(lost))[:LOOKED_AT]
    raise Question(problem, remedy, table.shown(rows, ["skipped" if each else "an alarm" for each in codeless[rows]]))


def check_most_are_left(table: Table, dropped: Mask, among: Mask, reason: str, remedy: str) -> None:
    if 2 * (dropped & among).sum() > among.sum() > 3 and (among & ~dropped).any():
        problem = f"{(dropped & among).sum():,} of {among.sum():,} rows would be skipped, for {reason}."
        raise Question(problem, remedy, table.shown(np.flatnonzero(dropped & among), ["skipped"] * LOOKED_AT))


def subject_warnings(table: Table, columns: Columns, t: Floats, code: Labels, text: Labels) -> list[str]:
    """Weather and production records have times and names too. They come by the clock, and bring measurements."""
    names = [*code.names[:LOOKED_AT], *text.names[:LOOKED_AT]]
    troubled = 5 * sum(map(speaks_of_trouble, names)) >= len(list(filter(None, names)))
    if table.words & OF_ALARMS or columns[ColumnRole.STATE] or troubled:
        return []
    measured = [name for name in table.unused(columns) if _is_measured(name, table.cells[name].head(LOOKED_AT))]
    if measured and is_even(t):
        problem = f"{table.name} does not look like an alarm log: nothing in it speaks of alarms, and its rows come"
        remedy = "If each row is an alarm, name the column that tells them apart with --code."
        problem += f" at even intervals, with readings in {listed(measured)}."
        raise Question(problem, remedy, table.shown(np.arange(3), ["an alarm?"] * 3))
    is_bare_codes = not measured and (table.titles is None or Word.CODE in meaning(columns[ColumnRole.CODE][0]))
    return [] if is_bare_codes else ["Nothing in this file speaks of alarms. Each row was counted as one; check that."]


def _is_measured(name: str, cells: "pd.Series[str]") -> bool:
    numbers = [cell for cell in cells.tolist() if shape_of(cell.strip()) is Shape.NUMBER]
    is_a_label = not meaning(name).isdisjoint({Word.NUMBER, Word.CODE, Word.TIME, Word.DURATION})
    return 2 * len(numbers) > len(cells) and len(set(numbers)) > 2 and not is_a_label
