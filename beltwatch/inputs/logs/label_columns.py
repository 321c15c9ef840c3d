"""Which columns hold an alarm's code, its text and its machine."""

from agent.alarms.assets import conveyor_in
from beltwatch.inputs.logs.profiles import SUBJECTS, ColumnProfile, best_of
from beltwatch.inputs.logs.vocabulary import Word, plain, speaks_of_trouble
from beltwatch.inputs.reading import ColumnRole
from beltwatch.inputs.tables import Table


def likeliest_code(columns: list[ColumnProfile], *, spoken: bool) -> tuple[str, ...]:
    texts = [each for each in columns if each.says(Word.TEXT, *SUBJECTS) and each.shape is None]
    tags = [each for each in columns if each.says(Word.TAG)]
    fewest = min((each.distinct for each in (*texts, *tags) if each.distinct > 1), default=None)

    def score(each: ColumnProfile) -> float:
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

    return best_of([(score(each), each) for each in columns])


def likeliest_text(columns: list[ColumnProfile]) -> tuple[str, ...]:
    def score(each: ColumnProfile) -> float:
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

    return best_of([(score(each), each) for each in columns])


def stand_in_code(columns: list[ColumnProfile], texts: list[ColumnProfile]) -> tuple[str, ...]:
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
    return best_of([(each.distinct, each) for each in kinds]) or best_of(
        [(each.says(*SUBJECTS), each) for each in texts]
    )


def most_troubled(columns: list[ColumnProfile]) -> tuple[str, ...]:
    """Whatever its name, the column whose words mostly speak of trouble."""
    worded = [each for each in columns if each.sample and each.shape is None and not each.says(Word.RANK, Word.ASIDE)]
    shares = [(sum(map(speaks_of_trouble, each.sample)) / len(each.sample), each) for each in worded]
    return best_of([(share * each.distinct * (share >= 0.5), each) for share, each in shares])


def likeliest_machine(columns: list[ColumnProfile], table: Table, code: tuple[str, ...]) -> tuple[str, ...]:
    def score(each: ColumnProfile) -> float:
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

    return best_of([(score(each), each) for each in columns])


def label_by_content(found: dict[ColumnRole, tuple[str, ...]], columns: list[ColumnProfile]) -> None:
    """With no header, the wordiest column is the text, and the most varied of the rest is the code."""
    repeating = [each for each in columns if not each.counts_rows]
    spaces = [(sum(cell.count(" ") for cell in each.sample), each) for each in repeating]
    text = found.setdefault(ColumnRole.TEXT, best_of(spaces))
    whole = [each for each in repeating if each.shape is None or all(map(str.isdecimal, each.sample))]
    found.setdefault(
        ColumnRole.CODE, best_of([(each.distinct, each) for each in whole if each.name not in text]) or text
    )
