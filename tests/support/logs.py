"""Small alarm logs, written out and read back."""

from dataclasses import fields
from pathlib import Path

import pytest

from beltwatch.history.analysis import analyse
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.reading import Question, Reading
from beltwatch.inputs.tables import ALARM_LIMIT, read_table

EXPORTS = Path(__file__).parents[1] / "beltwatch" / "inputs" / "exports"


def read(text, **choices):
    data = text if isinstance(text, bytes) else text.encode()
    return read_log(read_table(data, "log.csv", Reading(**choices), ALARM_LIMIT), Reading(**choices))


def question(text, **choices):
    with pytest.raises(Question) as raised:
        read(text, **choices)
    return raised.value


def answered(text, number=1):
    """The log, once its question has got the answer with this number."""
    reading = question(text).answers[number - 1].reading
    return read(text, **{part.name: getattr(reading, part.name) for part in fields(reading)})


def analysed(rows, **options):
    """`rows` are (seconds, machine, code), or those and a text."""
    lines = (",".join(map(str, row)) for row in rows)
    return analyse(read("seconds,machine,code,text\n" + "\n".join(lines)), **options)


def skipped(log):
    return {each.reason: each.lines.tolist() for each in log.skipped}
