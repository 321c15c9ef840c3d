"""The account of a table's rows: each is counted, or left out for a reason that is recognised or agreed."""

import numpy as np

from beltwatch.errors import BadInput
from beltwatch.inputs.cells import Mask, tidy
from beltwatch.inputs.reading import Answer, Question, Reading, RowRule, TimeUnit, listed, quoted
from beltwatch.inputs.tables import Skipped, Table

MAX_CAPTIONS = 2_000  # more rows without a time than this are no titles
TIME_NEEDED = ("--time", "If another column holds the time, name it")


class Account:
    """The rows of a table that still count, and why each of the others does not.

    It begins without the rows that a person's filters rule out. The columns in `unfiltered` keep their other values.
    """

    def __init__(self, table: Table, reading: Reading, unfiltered: tuple[str, ...] = ()) -> None:
        self.table, self.reading, self.skipped = table, reading, list(table.skipped)
        self.kept: Mask = np.ones(len(table.lines), dtype=bool)
        self.wanted = self._by_column(reading.where)
        for name, values in self.wanted.items():
            if not (rows := table.labels([name]).among(values)).any():
                there = listed(table.labels([name]).names)
                raise BadInput(f"No row has {quoted(min(values))} in {quoted(name)}, which holds {there}.")
            if name not in unfiltered:
                self.leave_out(~rows, f"left out by the filter on {quoted(name)}")
        for name, values in self._by_column(reading.unless).items():
            self.leave_out(table.labels([name]).among(values), f"left out by the filter on {quoted(name)}")

    def _by_column(self, conditions: tuple[tuple[str, str], ...]) -> dict[str, set[str]]:
        values: dict[str, set[str]] = {}
        for name, value in conditions:
            values.setdefault(self.table.column_named(name), set()).add(tidy(value).casefold())
        return values

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Leave out rows that are recognised as no records, or that a person has ruled out."""
        if (left_out := rows & self.kept).any():
            self.skipped.append(Skipped(reason, self.table.lines[left_out]))
            self.kept = self.kept & ~rows
        if not self.kept.any():
            reasons = "; ".join(f"{reason}: {len(lines):,}" for reason, lines in self.skipped)
            raise BadInput(f"{self.table.name} holds no records: every row was left out ({reasons}).")

    def leave_out_bad(self, rows: Mask, reason: str, *others: Answer, needs: tuple[str, str] | None = None) -> None:
        """Leave out rows that may be records, if a person has agreed to that. Otherwise ask."""
        if (bad := rows & self.kept).any() and RowRule.SKIP_BAD not in self.reading.rows:
            problem = f"{bad.sum():,} of {self.kept.sum():,} rows would be left out: {reason}."
            skip = [Answer.rule("Leave out such rows", RowRule.SKIP_BAD)] if bad.sum() < self.kept.sum() else []
            raise Question(problem, [*skip, *others], self.table.shown(bad, "left out"), needs)
        self.leave_out(rows, reason)

    def unit_question(self, time_column: str) -> Question:
        """Return the question of what a column of bare numbers counts."""
        units = (TimeUnit.MILLISECONDS, TimeUnit.SECONDS, TimeUnit.MINUTES, TimeUnit.HOURS)
        answers = [Answer(f"Read it as {unit}", Reading(time_unit=unit)) for unit in units]
        problem = f"{quoted(time_column)} may count the time, and gives no unit."
        return Question(problem, answers, self.table.shown(self.kept, "when?"), TIME_NEEDED)

    def leave_out_captions(self, timed: Mask, time_column: str) -> None:
        """Leave out titles, footers and comments: rows with words where a time would be, around the timed rows."""
        untimed = np.flatnonzero(~timed & self.kept)
        if not timed.any() or len(untimed) > MAX_CAPTIONS:
            return
        first, last = np.flatnonzero(timed)[[0, -1]]
        place, is_caption = self.table.headers.index(time_column), np.zeros(len(timed), dtype=bool)
        for row in untimed.tolist():
            cells = [tidy(cell) for cell in self.table.cells.iloc[row]]
            text = " ".join(cells).strip()
            is_sparse = 2 * sum(map(bool, cells)) <= len(cells) and not cells[place]
            is_outside = self.table.titles is not None and not first < row < last
            is_footer = is_outside and cells[0][:1].isalpha() and (place == 0 or is_sparse)
            is_rule = not any(map(str.isalnum, text))
            is_caption[row] = is_footer or is_rule or text in (self.table.titles or ()) or text.startswith(("#", "//"))
        self.leave_out(is_caption, "a title or footer")
