"""The account of a table's rows: each is counted, or left out for a reason that is recognised or agreed."""

from itertools import repeat

import numpy as np

from beltwatch.inputs.cells import Mask, tidy
from beltwatch.inputs.reading import Answer, Question, Reading, RowRule, quoted, rule_answer
from beltwatch.inputs.tables import Skipped, Table

MAX_CAPTIONS = 2_000  # more rows without a time than this are no titles


class Account:
    """The rows of a table that still count, and why each of the others does not."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.kept: Mask = np.ones(len(table.lines), dtype=bool)
        self.skipped = list(table.skipped)

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Leave out rows that are recognised as no records, or that a person has ruled out."""
        if (left_out := rows & self.kept).any():
            self.skipped.append(Skipped(reason, self.table.lines[left_out]))
            self.kept &= ~rows

    def leave_out_bad(self, rows: Mask, reason: str, *others: Answer, needs: tuple[str, str] | None = None) -> None:
        """Leave out rows that may be records, if a person has agreed to that. Otherwise ask."""
        bad = np.flatnonzero(rows & self.kept)
        if len(bad) and RowRule.SKIP_BAD not in self.reading.rows:
            problem = f"{len(bad):,} of {self.kept.sum():,} rows would be left out: {reason}."
            answers = [rule_answer("Leave out such rows", RowRule.SKIP_BAD), *others]
            raise Question(problem, answers, self.table.shown(bad, repeat("left out")), needs)
        self.leave_out(rows, reason)

    def wanted_values(self) -> dict[str, set[str]]:
        """Return the values to keep, in lower case, for each column that the reading filters."""
        wanted: dict[str, set[str]] = {}
        for name, value in self.reading.where:
            wanted.setdefault(self.table.column_named(name), set()).add(tidy(value).casefold())
        return wanted

    def filter(self, but: tuple[str, ...] = ()) -> None:
        """Leave out the rows that a person's filters rule out. The columns in `but` keep their other values."""
        for name, values in self.wanted_values().items():
            if name not in but:
                self.leave_out(~self._holding(name, values), f"left out by the filter on {quoted(name)}")
        for name, value in self.reading.unless:
            header = self.table.column_named(name)
            self.leave_out(
                self._holding(header, {tidy(value).casefold()}), f"left out by the filter on {quoted(header)}"
            )

    def _holding(self, column: str, values: set[str]) -> Mask:
        return self.table.labels([column]).where(lambda name: name.casefold() in values)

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
            has_words = text[:1].isalpha() and ((place == 0 and bool(cells[0])) or (is_sparse and bool(cells[0])))
            is_outside = self.table.titles is not None and not first < row < last
            is_rule = not any(map(str.isalnum, text))
            is_repeated = text in (self.table.titles or ())
            is_caption[row] = (has_words and is_outside) or is_rule or is_repeated or text.startswith(("#", "//"))
        self.leave_out(is_caption, "a title or footer")
