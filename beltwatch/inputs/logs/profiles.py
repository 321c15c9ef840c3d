"""What one column is called and what it holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from beltwatch.inputs.logs.cells import is_empty, tidy
from beltwatch.inputs.logs.times import Shape, shape_of
from beltwatch.inputs.logs.vocabulary import Word, is_a_duration, meaning
from beltwatch.inputs.tables import Table

SAMPLE_ROWS = 400
LABELLING = frozenset({Word.CODE, Word.NUMBER, Word.TAG, Word.TEXT, Word.MACHINE})
SUBJECTS = frozenset({Word.ALARM, Word.MESSAGE})
_UUID = re.compile(r"(?i)\{?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\}?")


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    place: int
    cells: "pd.Series[str]"

    @cached_property
    def words(self) -> frozenset[Word]:
        """A duration is set aside."""
        return meaning(self.name) | {Word.ASIDE} if is_a_duration(self.name) else meaning(self.name)

    @cached_property
    def filled(self) -> "pd.Series[str]":
        return self.cells[self.cells.str.strip() != ""]

    @cached_property
    def sample(self) -> list[str]:
        rows = self.filled.sample(min(SAMPLE_ROWS, len(self.filled)), random_state=0)
        return [cell for cell in map(tidy, rows.tolist()) if not is_empty(cell) or cell == "-"]

    @cached_property
    def distinct(self) -> int:
        return self.filled.nunique()

    @cached_property
    def shape(self) -> Shape | None:
        shapes = Counter(shape_of(cell) for cell in self.sample if cell != "-")
        if shapes[Shape.STAMP]:  # midnight, and "never", are often written as a date alone
            shapes[Shape.STAMP] += shapes.pop(Shape.DATE, 0)
        shape, count = max(((each, shapes[each]) for each in Shape), key=lambda pair: pair[1])
        if shape is not Shape.NUMBER and self.says(*LABELLING) and not self.says(Word.TIME, Word.DATE):
            return None  # a code such as 10.02.03
        return shape if count and 2 * count >= shapes.total() else None

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it numbers rows or occurrences, and so cannot be a code or a machine."""
        rows = len(self.filled)
        if (rows >= 30 and self.distinct > 0.9 * rows) or all(map(_UUID.fullmatch, self.sample)):
            return True
        numbers = [int(cell) for cell in self.sample if cell.isdecimal()]
        return len(numbers) > 2 and self.distinct == rows and max(numbers) - min(numbers) < 2 * rows

    def says(self, *words: Word) -> bool:
        return not self.words.isdisjoint(words)


def profiles_of(table: Table) -> list[ColumnProfile]:
    return [ColumnProfile(name, place, table.cells[name]) for place, name in enumerate(table.headers)]


def best_of(scored: Sequence[tuple[float, ColumnProfile]]) -> tuple[str, ...]:
    """The leftmost of those that score highest, if any scores."""
    score, column = max(scored, key=lambda pair: pair[0], default=(0, None))
    return (column.name,) if score > 0 and column else ()
