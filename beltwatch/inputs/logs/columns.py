"""Finding which column is which, from the columns' names and from what they hold."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import pandas as pd

from agent.alarms.assets import conveyor_in
from beltwatch.errors import BadInput
from beltwatch.inputs.logs.cells import is_empty, tidy
from beltwatch.inputs.logs.pairs import pairs_up
from beltwatch.inputs.logs.records import NO_COLUMN, ChoiceNeeded, ColumnRole, Columns, listed, quoted
from beltwatch.inputs.logs.tables import Table
from beltwatch.inputs.logs.times import Shape, shape_of, unit_named
from beltwatch.inputs.logs.vocabulary import TIME_PARTS, Change, Word, change_of, meaning, plain, speaks_of_trouble

SAMPLE_ROWS = 400
MAX_STATES = 16
TIMELY = frozenset({Word.TIME, Word.DATE, Word.BEGIN, Word.END})
LABELLING = frozenset({Word.CODE, Word.NUMBER, Word.TAG, Word.TEXT, Word.MACHINE})
_UUID = re.compile(r"(?i)\{?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\}?")
SUBJECTS = frozenset({Word.ALARM, Word.MESSAGE})
DESCRIBING = frozenset({Word.MESSAGE, Word.CODE, Word.RANK, Word.TEXT, Word.TYPE, Word.ACK})


@dataclass(frozen=True)
class _Column:
    name: str
    place: int
    cells: "pd.Series[str]"

    @cached_property
    def words(self) -> frozenset[Word]:
        """A duration is set aside, but `Downtime start` is a time like any other."""
        words = meaning(self.name)
        is_a_moment = not words.isdisjoint({Word.BEGIN, Word.END, Word.DATE})
        return words | {Word.ASIDE} if Word.DURATION in words and not is_a_moment else words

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


def column_named(name: str, table: Table) -> str:
    """In any letter case, or by its number."""
    for spelling in (str, str.casefold, plain):
        if found := [each for each in table.headers if spelling(each) and spelling(each) == spelling(name.strip())]:
            return found[0]
    if name.isdecimal() and len(name) < 5 and 1 <= int(name) <= len(table.headers):
        return table.headers[int(name) - 1]
    raise BadInput(f"{table.name} has no column {quoted(name)}. Its columns are {listed(table.headers)}.")


def find_columns(table: Table, chosen: Columns) -> Columns:
    """Every role's columns: those chosen, and for the rest the likeliest. Time and code may come back empty."""
    found = {role: _resolved(names, table) for role, names in chosen.items()}
    every = {name: _Column(name, place, table.cells[name]) for place, name in enumerate(table.headers)}

    def free() -> list[_Column]:
        taken = {name for names in found.values() for name in names}
        return [each for name, each in every.items() if name not in taken and each.sample]

    def non_times() -> list[_Column]:
        return [each for each in free() if each.shape in (None, Shape.NUMBER)]

    if len(found.get(ColumnRole.TIME, ())) == 1:
        found[ColumnRole.TIME] = _with_partner(every[found[ColumnRole.TIME][0]], free())
    found.setdefault(ColumnRole.TIME, _spread(free()) or _time(free(), ending=False, headed=table.titles is not None))
    found.setdefault(ColumnRole.END, _time(free(), ending=True, headed=True) or _duration(free()))
    if len(found[ColumnRole.END]) == 1 and len(found[ColumnRole.TIME]) == 2:
        end = every[found[ColumnRole.END][0]]
        is_a_clock = end.shape is Shape.CLOCK and not is_a_duration(end.name)
        found[ColumnRole.END] = (found[ColumnRole.TIME][0], end.name) if is_a_clock else (end.name,)
    paired, paired_by = _pairing(non_times(), table) if ColumnRole.STATE not in found else ((), ())
    found.setdefault(ColumnRole.STATE, max(_state(non_times()), paired, key=lambda names: _tells(names, every)))
    if table.titles is None:
        _by_content(found, non_times())
    spoken = bool(found[ColumnRole.STATE]) or any(each.says(Word.TEXT, *SUBJECTS) for each in every.values())
    found.setdefault(ColumnRole.CODE, _code(non_times(), spoken=spoken))
    texts = found.setdefault(ColumnRole.TEXT, _text(non_times()))
    if not found[ColumnRole.CODE] and ColumnRole.CODE not in chosen:
        found[ColumnRole.CODE] = _stand_in(non_times(), [each for name, each in every.items() if name in texts])
        if not found[ColumnRole.CODE] and found[ColumnRole.STATE]:  # what changes state is the alarm
            source = _best([(plain(each.name) == "source", each) for each in non_times()])
            found[ColumnRole.CODE] = source or paired_by * (found[ColumnRole.STATE] == paired)
        found[ColumnRole.CODE] = found[ColumnRole.CODE] or _troubles([*non_times(), *map(every.__getitem__, texts)])
        if found[ColumnRole.CODE] and not texts and ColumnRole.TEXT not in chosen:
            found[ColumnRole.TEXT] = _troubles([every[found[ColumnRole.CODE][0]]])
    found.setdefault(ColumnRole.MACHINE, _machine(non_times(), table, found[ColumnRole.CODE]))
    if not found[ColumnRole.STATE] and ColumnRole.STATE not in chosen and found[ColumnRole.CODE]:
        # A column that is called just "Event" may have been taken for the code.
        doubted = [] if ColumnRole.CODE in chosen else [every[name] for name in found[ColumnRole.CODE]]
        if state := _cycling([*non_times(), *doubted], table, found):
            return find_columns(table, {**chosen, ColumnRole.STATE: state})
    return {role: found[role] for role in ColumnRole}


def time_columns(table: Table) -> list[tuple[str, ...]]:
    """Every column of whole times. Some historians write one beside each tag."""
    every = (_Column(name, place, table.cells[name]) for place, name in enumerate(table.headers))
    return [(each.name,) for each in every if each.sample and each.shape is Shape.STAMP]


def check_columns(table: Table, columns: Columns, chosen: Columns) -> None:
    """Refuses a table that does not say when what happened."""

    def refusal(lacking: str, flag: str) -> ChoiceNeeded:
        problem = f"{table.name} does not look like an alarm log: no column holds {lacking}."
        return ChoiceNeeded(f"{problem} Its columns are {listed(table.headers)}.", f"If one does, name it with {flag}.")

    if not columns[ColumnRole.TIME]:
        raise refusal("dates or times", "--time")
    if {len(columns[ColumnRole.TIME]), len(columns[ColumnRole.END])} - {0, 1, 2, 3, 5, 6}:
        raise BadInput("A time is one column; or date and time of day; or year, month, day, hour, minute and second.")
    if not columns[ColumnRole.CODE] or (ColumnRole.CODE not in chosen and _is_foreign(table, columns)):
        raise refusal("alarm codes or texts", "--code")


def _is_foreign(table: Table, columns: Columns) -> bool:
    """Accounts, and a historian's readings of tags, have times and names too."""
    words = {word for text in (*table.headers, *(table.titles or ())) for word in meaning(text)}
    readings = {Word.TAG, Word.VALUE} <= words and words.isdisjoint(DESCRIBING)
    return Word.ALARM not in words and (Word.TRADE in words or (readings and not columns[ColumnRole.STATE]))


def _resolved(names: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """`A+B` names two columns and `none` names no column, unless a column is called just that."""
    if len(names) == 1 and names[0].casefold() not in map(str.casefold, table.headers):
        names = () if names[0].casefold() in (NO_COLUMN, "") else tuple(names[0].split("+"))
    return tuple(dict.fromkeys(column_named(name, table) for name in names))


def _best(scored: Sequence[tuple[float, _Column]]) -> tuple[str, ...]:
    """The leftmost of those that score highest, if any scores."""
    score, column = max(scored, key=lambda pair: pair[0], default=(0, None))
    return (column.name,) if score > 0 and column else ()


def _ends(column: _Column) -> bool:
    """`Stop time` is an end, but `Stop start` and `Cleared on` are what their other word says."""
    return column.says(Word.END) and not (column.says(Word.BEGIN) and plain(column.name).startswith("stop"))


def _time(columns: list[_Column], *, ending: bool, headed: bool) -> tuple[str, ...]:
    def is_time(each: _Column) -> bool:
        if each.shape is not Shape.NUMBER:
            return each.shape is not None
        if not headed:
            return all(len(cell) >= 10 for cell in each.sample)
        flag = each.distinct <= 2 and set(each.sample) <= {"0", "1"} and not each.says(Word.TIME)
        return each.says(*TIMELY) and not each.says(Word.CODE, Word.NUMBER, Word.STATE) and not flag

    def merit(each: _Column) -> tuple[bool, ...]:
        varies = 2 * each.distinct > max(other.distinct for other in fitting if other.shape is each.shape)
        whole = each.shape in (Shape.STAMP, Shape.NUMBER) or len(_with_partner(each, times)) == 2
        written = each.shape is not Shape.NUMBER
        named = each.says(Word.BEGIN), not each.says(Word.LATER), each.says(*TIMELY)
        return whole and written, whole, varies, *named, each.shape is not Shape.CLOCK

    times = [each for each in columns if is_time(each) and not each.says(Word.ASIDE)]
    fitting = [each for each in times if _ends(each) == ending]
    if not fitting and not ending:
        fitting = times or [each for each in columns if each.shape is Shape.STAMP]
    elif not ending and any(each.shape is Shape.DATE for each in fitting):
        # A bare number beside a written date is a time of day or nothing, and never the whole time.
        fitting = [each for each in fitting if each.shape is not Shape.NUMBER or len(each.sample[0]) >= 10]
    return _with_partner(max(fitting, key=merit), times) if fitting else ()


def is_a_duration(name: str) -> bool:
    return Word.DURATION in meaning(name) and meaning(name).isdisjoint({Word.BEGIN, Word.END, Word.DATE})


def _duration(columns: list[_Column]) -> tuple[str, ...]:
    """A bare number counts only where the column's name gives its unit."""
    named = [each for each in columns if is_a_duration(each.name) and Word.ASIDE not in meaning(each.name)]
    return _best([(e.shape is Shape.CLOCK or (e.shape is Shape.NUMBER and bool(unit_named(e.name))), e) for e in named])


def _spread(columns: list[_Column]) -> tuple[str, ...]:
    """Year, month, day, hour, minute and second, as far as each has a column, unless another holds them all."""
    if any(each.shape is Shape.STAMP for each in columns):
        return ()
    named = ([each.name for each in columns if part.fullmatch(plain(each.name))] for part in TIME_PARTS)
    parts = tuple(names[0] for names in takewhile(bool, named))
    return (
        parts if len(parts) in (5, 6) or (len(parts) == 3 and all(c.shape is not Shape.CLOCK for c in columns)) else ()
    )


def _with_partner(column: _Column, others: list[_Column]) -> tuple[str, ...]:
    """A date with the time of day that stands nearest to it, or the other way round."""

    def is_date(each: _Column) -> bool:
        midnights = each.shape is Shape.STAMP and all(":" not in c or "00:00:00" in c for c in each.sample)
        whole = each.shape is Shape.NUMBER and each.says(Word.DATE) and all(map(str.isdecimal, each.sample))
        return (each.shape is Shape.DATE and not is_clock(each)) or midnights or (whole and not is_clock(each))

    def is_clock(each: _Column) -> bool:
        short = all(len(cell) <= 8 or re.search(r"^0[.,]|(?:1899|1900).*:", cell) for cell in each.sample)
        return each.shape is Shape.CLOCK or (short and each.says(Word.TIME) and not each.says(Word.DATE))

    wanted = is_clock if is_date(column) else is_date if is_clock(column) else None
    partners = [each for each in others if wanted and each is not column and wanted(each) and not each.says(Word.ASIDE)]
    partners = [each for each in partners if _ends(each) == _ends(column)]
    if not partners:
        return (column.name,)
    partner = min(partners, key=lambda each: abs(each.place - column.place - (0.5 if wanted is is_clock else -0.5)))
    return (column.name, partner.name) if wanted is is_clock else (partner.name, column.name)


def _state(columns: list[_Column]) -> tuple[str, ...]:
    def score(each: _Column) -> float:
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

    return _best([(score(each), each) for each in columns])


def _tells(names: tuple[str, ...], every: dict[str, _Column]) -> int:
    """Of two columns that may be the state, the one whose words tell of returns is believed."""
    return sum(1 + any(change_of(cell) is Change.OFF for cell in every[name].sample) for name in names)


def _pairing(columns: list[_Column], table: Table) -> tuple[tuple[str, ...], tuple[str, ...]]:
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


def _troubles(columns: list[_Column]) -> tuple[str, ...]:
    """Whatever its name, the column whose words mostly speak of trouble."""
    worded = [each for each in columns if each.shape is None and not each.says(Word.RANK, Word.ASIDE)]
    shares = [(sum(map(speaks_of_trouble, each.sample)) / len(each.sample), each) for each in worded]
    return _best([(share * each.distinct * (share >= 0.5), each) for share, each in shares])


def _cycling(columns: list[_Column], table: Table, found: Columns) -> tuple[str, ...]:
    """A column whose few values take turns on each alarm's rows is a state, whatever they are."""
    rows = table.cells.head(5 * SAMPLE_ROWS)

    def score(each: _Column) -> float:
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

    return _best([(score(each), each) for each in columns])


def rank_column(table: Table) -> str | None:
    return next((name for name in table.headers if Word.RANK in meaning(name)), None)


def acknowledged_flag(table: Table) -> str | None:
    return next((name for name in table.headers if meaning(name) - {Word.STATE} == {Word.ACK, Word.ASIDE}), None)


def _code(columns: list[_Column], *, spoken: bool) -> tuple[str, ...]:
    texts = [each for each in columns if each.says(Word.TEXT, *SUBJECTS) and each.shape is None]
    tags = [each for each in columns if each.says(Word.TAG)]
    fewest = min((each.distinct for each in (*texts, *tags) if each.distinct > 1), default=None)

    def score(each: _Column) -> float:
        subject, rows = each.says(*SUBJECTS), len(each.filled)
        if each.says(Word.ASIDE, Word.RANK, Word.TEXT, Word.TRADE, Word.TIME) or (
            each.says(Word.MACHINE, Word.PLACE, Word.OTHER) and not subject
        ):
            return 0
        if each.says(Word.CODE):
            return 6 + subject + each.says(Word.ALARM) - 2 * each.says(Word.STATE, Word.TYPE)
        if any(2 * rows < len(text.filled) for text in texts):
            return 0
        # The number of one occurrence comes again on its acknowledgement and its return.
        if each.counts_rows or (fewest and each.distinct > max(2 * fewest, rows / 4)):
            return 0
        if each.says(Word.NUMBER) and subject:
            return 5 + each.distinct / (rows + 1)
        if each.says(Word.TAG):
            return 3 + subject
        if each.words == {Word.NUMBER} and len(plain(each.name).split()) == 1:
            return 2 * spoken
        others = [text for text in texts if text is not each and text.says(Word.TEXT, Word.MESSAGE)]
        return each.words <= {Word.ALARM, Word.NAME} and subject and bool(others or each.shape)

    return _best([(score(each), each) for each in columns])


def _text(columns: list[_Column]) -> tuple[str, ...]:
    def score(each: _Column) -> float:
        subject = each.says(*SUBJECTS)
        if (
            each.shape
            or each.says(Word.ASIDE, Word.RANK, Word.OTHER)
            or (each.says(Word.MACHINE, Word.PLACE) and not subject)
        ):
            return 0
        if each.says(Word.TEXT):
            return 4 + subject - 2 * each.says(Word.STATE, Word.TYPE, Word.TAG)
        if each.says(Word.TYPE, Word.STATE, Word.NUMBER, Word.CODE, Word.PLACE):
            return 0
        spoken = any(each.says(*SUBJECTS, Word.CODE) for each in columns) or len(plain(each.name).split()) == 1
        is_a_label = each.says(Word.NAME) and spoken
        tells_nothing = len(each.filled) > 10 and each.distinct in (1, len(each.filled)) and not each.says(Word.MESSAGE)
        if subject and not (tells_nothing or each.says(Word.VALUE)):
            return 2 + each.says(Word.MESSAGE)
        wordiness = min(1.0, sum(cell.count(" ") for cell in each.sample) / len(each.sample) / 10)
        return (subject or is_a_label) * (0.1 if tells_nothing or each.says(Word.VALUE) else 0.5 + wordiness)

    return _best([(score(each), each) for each in columns])


def _stand_in(columns: list[_Column], texts: list[_Column]) -> tuple[str, ...]:
    """With no code, an alarm is known by its text; or, where no text comes twice, by its type."""
    if not any(each.says(Word.MACHINE, Word.PLACE) for each in columns):
        texts = [each for each in texts if each.says(Word.TEXT, *SUBJECTS)]
    if texts and not texts[0].counts_rows:
        return (texts[0].name,)
    kinds = [
        each
        for each in columns
        if each.says(*SUBJECTS) and not each.says(Word.ASIDE, Word.OTHER) and not each.counts_rows
    ]
    return _best([(each.distinct, each) for each in kinds]) or _best([(each.says(*SUBJECTS), each) for each in texts])


def _machine(columns: list[_Column], table: Table, code: tuple[str, ...]) -> tuple[str, ...]:
    def score(each: _Column) -> float:
        if each.says(Word.ASIDE, Word.STATE, Word.TYPE, Word.RANK, Word.VALUE, Word.TIME) or each.counts_rows:
            return 0
        if each.says(Word.MACHINE):
            return 4 + (each.distinct > 1) - 2 * each.says(Word.TEXT, *SUBJECTS)
        if all(conveyor_in(cell) == cell for cell in each.sample):
            return 3
        measures = plain(each.name) in ("unit", "units", "einheit") and any(c.says(Word.VALUE) for c in columns)
        if not each.says(Word.PLACE) or measures or not code:
            return 0
        # An area or a source that the code alone gives away is a part of one machine, and not another machine.
        pairs = table.cells[[each.name, code[0]]].drop_duplicates()
        return 2 if pairs[code[0]].duplicated().any() else each.distinct == 1

    return _best([(score(each), each) for each in columns])


def _by_content(found: dict[ColumnRole, tuple[str, ...]], columns: list[_Column]) -> None:
    """With no header, the wordiest column is the text, and the most varied of the rest is the code."""
    repeating = [each for each in columns if not each.counts_rows]
    spaces = [(sum(cell.count(" ") for cell in each.sample), each) for each in repeating]
    text = found.setdefault(ColumnRole.TEXT, _best(spaces))
    whole = [each for each in repeating if each.shape is None or all(map(str.isdecimal, each.sample))]
    found.setdefault(ColumnRole.CODE, _best([(each.distinct, each) for each in whole if each.name not in text]) or text)
