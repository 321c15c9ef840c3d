"""Which column says whether a row is an activation, an acknowledgement or a return."""

from collections import Counter

import pandas as pd

from beltwatch.inputs.logs.pairs import pairs_up
from beltwatch.inputs.logs.profiles import SAMPLE_ROWS, SUBJECTS, ColumnProfile, best_of
from beltwatch.inputs.logs.vocabulary import Change, Word, change_of, meaning, plain
from beltwatch.inputs.reading import ColumnRole, Columns
from beltwatch.inputs.tables import Table

MAX_STATES = 16


def likeliest_state(columns: list[ColumnProfile]) -> tuple[str, ...]:
    def score(each: ColumnProfile) -> float:
        named = each.says(Word.STATE) and not each.says(Word.CODE, Word.NUMBER, Word.TEXT, Word.MACHINE, Word.NAME)
        if each.distinct > MAX_STATES or each.says(Word.ASIDE, Word.RANK):
            return 0
        changes = Counter(change_of(cell) if len(cell.split()) < 4 else None for cell in each.sample)
        known = 1 - changes[None] / changes.total()
        switch = each.words in ({Word.VALUE}, {Word.BEGIN, Word.END})
        booleans = {cell.casefold() for cell in each.sample} <= {"true", "false"}
        fit = named or (each.says(Word.TYPE, Word.VALUE, Word.ALARM) and not each.says(Word.CODE, Word.TEXT))
        # Texts such as "Level high" and "Pump off" hold state words too, but are more than a state.
        terse = named or all(change_of(word) or word == "to" for cell in each.sample for word in plain(cell).split())
        paired = changes[Change.ON] and (changes[Change.OFF] or changes[Change.ACK])
        if paired and (
            (fit and known > 0.5 and (terse or each.says(Word.TYPE))) or (terse and (switch or not booleans))
        ):
            return 2 + known + named + bool(changes[Change.OFF])
        return (
            1 + known if named and (each.distinct > 1 or known) else 0.5 * (switch and set(each.sample) == {"0", "1"})
        )

    return best_of([(score(each), each) for each in columns])


def tells_of_returns(names: tuple[str, ...], every: dict[str, ColumnProfile]) -> int:
    """Of two columns that may be the state, the one whose words tell of returns is believed."""
    return sum(1 + any(change_of(cell) is Change.OFF for cell in every[name].sample) for name in names)


def pairing_state(columns: list[ColumnProfile], table: Table) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Whatever their names: a column whose rows pair up as in and out, and the column by which they do."""
    rows = table.cells.head(5 * SAMPLE_ROWS)
    states = [each for each in columns if each.distinct <= MAX_STATES and not each.says(Word.ASIDE, Word.RANK)]
    states = [each for each in states if each.says(Word.TYPE, Word.STATE) or not each.says(Word.TEXT, Word.MESSAGE)]
    labels = [each for each in columns if not each.counts_rows or each.says(Word.CODE)][:MAX_STATES]
    labels.sort(key=lambda each: (each.shape is not None, -each.distinct))
    for state in states[:MAX_STATES]:
        changes = {cell: change_of(cell) if len(cell.split()) < 5 else None for cell in rows[state.name].unique()}
        said = rows[state.name].map(changes)
        if Change.OFF in changes.values() and not any(map(_is_more_than_a_state, changes)):
            for label in (each for each in labels if each is not state):
                heard = said != Change.ACK
                if pairs_up(pd.factorize(rows[label.name][heard])[0], (said[heard] == Change.OFF).to_numpy()):
                    return (state.name,), (label.name,)
    return (), ()


def _is_more_than_a_state(cell: str) -> bool:
    """`Pressure high OFF` names its alarm too. Such a text is split later."""
    return sum(change_of(word) is None and word != "to" for word in plain(cell).split()) > 1


def cycling_state(columns: list[ColumnProfile], table: Table, found: Columns) -> tuple[str, ...]:
    """A column whose few values take turns on each alarm's rows is a state, whatever they are."""
    rows = table.cells.head(5 * SAMPLE_ROWS)

    def score(each: ColumnProfile) -> float:
        alarm = found[ColumnRole.TEXT] if each.name in found[ColumnRole.CODE] else found[ColumnRole.CODE]
        if not alarm or not 1 < rows[each.name].nunique() <= 4 or not each.says(Word.TYPE, *SUBJECTS):
            return 0
        if any(change_of(cell) is Change.OFF and len(cell.split()) > 1 for cell in each.sample) and not each.says(
            Word.TYPE
        ):
            return 0  # a text that ends in its state is split later
        if each.says(Word.CODE, Word.NUMBER, Word.ASIDE, Word.RANK) or rows[alarm[0]].nunique() < 2:
            return 0
        before = rows.groupby([*alarm, *found[ColumnRole.MACHINE]])[each.name].shift().dropna()
        changed = (before != rows[each.name][before.index]).mean() if len(before) >= 8 else 0
        return changed if changed > 0.9 else 0

    return best_of([(score(each), each) for each in columns])


def rank_column(table: Table) -> str | None:
    return next((name for name in table.headers if Word.RANK in meaning(name)), None)


def acknowledged_flag(table: Table) -> str | None:
    return next((name for name in table.headers if meaning(name) - {Word.STATE} == {Word.ACK, Word.ASIDE}), None)
