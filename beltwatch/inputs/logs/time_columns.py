"""Which columns say when an alarm came, and when it went."""

import re
from itertools import takewhile

from beltwatch.inputs.logs.profiles import ColumnProfile, best_of, profiles_of
from beltwatch.inputs.logs.times import Shape, unit_named
from beltwatch.inputs.logs.vocabulary import TIME_PARTS, Word, is_a_duration, meaning, plain
from beltwatch.inputs.tables import Table

TIMELY = frozenset({Word.TIME, Word.DATE, Word.BEGIN, Word.END})


def time_columns(table: Table) -> list[tuple[str, ...]]:
    """Every column of whole times. Some historians write one beside each tag."""
    return [(each.name,) for each in profiles_of(table) if each.sample and each.shape is Shape.STAMP]


def likeliest_time(columns: list[ColumnProfile], *, ending: bool, headed: bool) -> tuple[str, ...]:
    def is_time(each: ColumnProfile) -> bool:
        if each.shape is not Shape.NUMBER:
            return each.shape is not None
        if not headed:
            return all(len(cell) >= 10 for cell in each.sample)
        flag = each.distinct <= 2 and set(each.sample) <= {"0", "1"} and not each.says(Word.TIME)
        return each.says(*TIMELY) and not each.says(Word.CODE, Word.NUMBER, Word.STATE) and not flag

    def merit(each: ColumnProfile) -> tuple[bool, ...]:
        varies = 2 * each.distinct > max(other.distinct for other in fitting if other.shape is each.shape)
        whole = each.shape in (Shape.STAMP, Shape.NUMBER) or len(with_partner(each, times)) == 2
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
    return with_partner(max(fitting, key=merit), times) if fitting else ()


def _ends(column: ColumnProfile) -> bool:
    """`Stop time` is an end, but `Stop start` and `Cleared on` are what their other word says."""
    return column.says(Word.END) and not (column.says(Word.BEGIN) and plain(column.name).startswith("stop"))


def likeliest_duration(columns: list[ColumnProfile]) -> tuple[str, ...]:
    """A bare number counts only where the column's name gives its unit."""
    named = [each for each in columns if is_a_duration(each.name) and Word.ASIDE not in meaning(each.name)]
    return best_of(
        [(e.shape is Shape.CLOCK or (e.shape is Shape.NUMBER and bool(unit_named(e.name))), e) for e in named]
    )


def spread_time(columns: list[ColumnProfile]) -> tuple[str, ...]:
    """Year, month, day, hour, minute and second, as far as each has a column, unless another holds them all."""
    if any(each.shape is Shape.STAMP for each in columns):
        return ()
    named = ([each.name for each in columns if part.fullmatch(plain(each.name))] for part in TIME_PARTS)
    parts = tuple(names[0] for names in takewhile(bool, named))
    return (
        parts if len(parts) in (5, 6) or (len(parts) == 3 and all(c.shape is not Shape.CLOCK for c in columns)) else ()
    )


def with_partner(column: ColumnProfile, others: list[ColumnProfile]) -> tuple[str, ...]:
    """A date with the time of day that stands nearest to it, or the other way round."""

    def is_date(each: ColumnProfile) -> bool:
        midnights = each.shape is Shape.STAMP and all(":" not in c or "00:00:00" in c for c in each.sample)
        whole = each.shape is Shape.NUMBER and each.says(Word.DATE) and all(map(str.isdecimal, each.sample))
        return (each.shape is Shape.DATE and not is_clock(each)) or midnights or (whole and not is_clock(each))

    def is_clock(each: ColumnProfile) -> bool:
        short = all(len(cell) <= 8 or re.search(r"^0[.,]|(?:1899|1900).*:", cell) for cell in each.sample)
        return each.shape is Shape.CLOCK or (short and each.says(Word.TIME) and not each.says(Word.DATE))

    wanted = is_clock if is_date(column) else is_date if is_clock(column) else None
    partners = [each for each in others if wanted and each is not column and wanted(each) and not each.says(Word.ASIDE)]
    partners = [each for each in partners if _ends(each) == _ends(column)]
    if not partners:
        return (column.name,)
    partner = min(partners, key=lambda each: abs(each.place - column.place - (0.5 if wanted is is_clock else -0.5)))
    return (column.name, partner.name) if wanted is is_clock else (partner.name, column.name)
