"""Finding which column is which, from the columns' names and from what they hold."""

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.label_columns import (
    label_by_content,
    likeliest_code,
    likeliest_machine,
    likeliest_text,
    most_troubled,
    stand_in_code,
)
from beltwatch.inputs.logs.profiles import SUBJECTS, ColumnProfile, best_of, profiles_of
from beltwatch.inputs.logs.state_columns import cycling_state, likeliest_state, pairing_state, tells_of_returns
from beltwatch.inputs.logs.time_columns import likeliest_duration, likeliest_time, spread_time, with_partner
from beltwatch.inputs.logs.times import Shape
from beltwatch.inputs.logs.vocabulary import Word, is_a_duration, plain
from beltwatch.inputs.reading import NO_COLUMN, ColumnRole, Columns, Question, Reading, listed, quoted
from beltwatch.inputs.tables import Table

DESCRIBING = frozenset({Word.MESSAGE, Word.CODE, Word.RANK, Word.TEXT, Word.TYPE, Word.ACK})


def column_named(name: str, table: Table) -> str:
    """In any letter case, or by its number."""
    for spelling in (str, str.casefold, plain):
        if found := [each for each in table.headers if spelling(each) and spelling(each) == spelling(name.strip())]:
            return found[0]
    if name.isdecimal() and len(name) < 5 and 1 <= int(name) <= len(table.headers):
        return table.headers[int(name) - 1]
    raise BadInput(f"{table.name} has no column {quoted(name)}. Its columns are {listed(table.headers)}.")


def wanted_values(table: Table, choices: Reading) -> dict[str, set[str]]:
    """For each column that `where` names, the values to keep, in lower case."""
    wanted: dict[str, set[str]] = {}
    for name, value in choices.where:
        wanted.setdefault(column_named(name, table), set()).add(value.strip().casefold())
    return wanted


def find_columns(table: Table, chosen: Columns) -> Columns:
    """Every role's columns: those chosen, and for the rest the likeliest. Time and code may come back empty."""
    found = {role: _resolved(names, table) for role, names in chosen.items()}
    every = {each.name: each for each in profiles_of(table)}

    def free() -> list[ColumnProfile]:
        taken = {name for names in found.values() for name in names}
        return [each for name, each in every.items() if name not in taken and each.sample]

    def non_times() -> list[ColumnProfile]:
        return [each for each in free() if each.shape in (None, Shape.NUMBER)]

    if len(found.get(ColumnRole.TIME, ())) == 1:
        found[ColumnRole.TIME] = with_partner(every[found[ColumnRole.TIME][0]], free())
    found.setdefault(
        ColumnRole.TIME, spread_time(free()) or likeliest_time(free(), ending=False, headed=table.titles is not None)
    )
    found.setdefault(ColumnRole.END, likeliest_time(free(), ending=True, headed=True) or likeliest_duration(free()))
    if len(found[ColumnRole.END]) == 1 and len(found[ColumnRole.TIME]) == 2:
        end = every[found[ColumnRole.END][0]]
        is_a_clock = end.shape is Shape.CLOCK and not is_a_duration(end.name)
        found[ColumnRole.END] = (found[ColumnRole.TIME][0], end.name) if is_a_clock else (end.name,)
    paired, paired_by = pairing_state(non_times(), table) if ColumnRole.STATE not in found else ((), ())
    found.setdefault(
        ColumnRole.STATE, max(likeliest_state(non_times()), paired, key=lambda names: tells_of_returns(names, every))
    )
    if table.titles is None:
        label_by_content(found, non_times())
    spoken = bool(found[ColumnRole.STATE]) or any(each.says(Word.TEXT, *SUBJECTS) for each in every.values())
    found.setdefault(ColumnRole.CODE, likeliest_code(non_times(), spoken=spoken))
    texts = found.setdefault(ColumnRole.TEXT, likeliest_text(non_times()))
    if not found[ColumnRole.CODE] and ColumnRole.CODE not in chosen:
        found[ColumnRole.CODE] = stand_in_code(non_times(), [each for name, each in every.items() if name in texts])
        if not found[ColumnRole.CODE] and found[ColumnRole.STATE]:  # what changes state is the alarm
            source = best_of([(plain(each.name) == "source", each) for each in non_times()])
            found[ColumnRole.CODE] = source or paired_by * (found[ColumnRole.STATE] == paired)
        found[ColumnRole.CODE] = found[ColumnRole.CODE] or most_troubled([*non_times(), *map(every.__getitem__, texts)])
        if found[ColumnRole.CODE] and not texts and ColumnRole.TEXT not in chosen:
            found[ColumnRole.TEXT] = most_troubled([every[found[ColumnRole.CODE][0]]])
    found.setdefault(ColumnRole.MACHINE, likeliest_machine(non_times(), table, found[ColumnRole.CODE]))
    if not found[ColumnRole.STATE] and ColumnRole.STATE not in chosen and found[ColumnRole.CODE]:
        # A column that is called just "Event" may have been taken for the code.
        doubted = [] if ColumnRole.CODE in chosen else [every[name] for name in found[ColumnRole.CODE]]
        if state := cycling_state([*non_times(), *doubted], table, found):
            return find_columns(table, {**chosen, ColumnRole.STATE: state})
    return {role: found[role] for role in ColumnRole}


def check_columns(table: Table, columns: Columns, chosen: Columns) -> None:
    """Refuses a table that does not say when what happened."""

    def refusal(lacking: str, flag: str) -> Question:
        problem = f"{table.name} does not look like an alarm log: no column holds {lacking}."
        return Question(f"{problem} Its columns are {listed(table.headers)}.", f"If one does, name it with {flag}.")

    if not columns[ColumnRole.TIME]:
        raise refusal("dates or times", "--time")
    if {len(columns[ColumnRole.TIME]), len(columns[ColumnRole.END])} - {0, 1, 2, 3, 5, 6}:
        raise BadInput("A time is one column; or date and time of day; or year, month, day, hour, minute and second.")
    if not columns[ColumnRole.CODE] or (ColumnRole.CODE not in chosen and _is_foreign(table, columns)):
        raise refusal("alarm codes or texts", "--code")


def _is_foreign(table: Table, columns: Columns) -> bool:
    """Accounts, and a historian's readings of tags, have times and names too."""
    words = table.words
    readings = {Word.TAG, Word.VALUE} <= words and words.isdisjoint(DESCRIBING)
    return Word.ALARM not in words and (Word.TRADE in words or (readings and not columns[ColumnRole.STATE]))


def _resolved(names: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """`A+B` names two columns and `none` names no column, unless a column is called just that."""
    if len(names) == 1 and names[0].casefold() not in map(str.casefold, table.headers):
        names = () if names[0].casefold() in (NO_COLUMN, "") else tuple(names[0].split("+"))
    return tuple(dict.fromkeys(column_named(name, table) for name in names))
