"""The rows of a text file, whatever separates its cells."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import BinaryIO

from beltwatch.errors import BadInput
from beltwatch.inputs.encodings import check_text, encoding_of
from beltwatch.inputs.logs.layouts import HEAD_ROWS, LEADING_TIME, Row, layout_of

SNIFFED_BYTES = 16 * 2**20
BLOCK_LINES = 50_000
LONGEST_RECORD = 50  # lines
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


class TextRows:
    sheets: tuple[str, ...] = ()

    def __init__(self, opened: Callable[[], BinaryIO], name: str, encoding: str | None) -> None:
        with opened() as file:
            start = file.read(SNIFFED_BYTES)
            mark = b"\n" if b"\n" in start else b"\r"
            self.count = start.count(mark) + sum(each.count(mark) for each in iter(lambda: file.read(2**22), b""))
        self._opened, self._encoding = (
            opened,
            encoding_of((start[n : n + 200_000] for n in range(0, len(start), 200_000)), name, encoding),
        )
        with self._text() as text:
            try:
                check_text(text.read(10_000), name)
            except UnicodeError as error:
                raise BadInput(f"{name} is not {self._encoding} text.") from error
            text.seek(0)
            head = list(islice(text, HEAD_ROWS))
        readers: dict[str, Callable[[Sequence[str]], Iterator[Row]]] = {
            **{words: partial(_separated, separator=each) for each, words in SEPARATORS.items()},
            "aligned columns": _aligned,
            "a time at the start of each line": _timed_lines,
        }
        layouts = {words: layout_of(read(head)) for words, read in readers.items()}
        if (
            not any(each.merit[0] for each in layouts.values())
            and len({len(row[1]) for row in _spaced(head[:20])}) == 1
        ):
            readers["spaces"], layouts["spaces"] = _spaced, layout_of(_spaced(head))
        # A separator is believed before spaces are, which every text has.
        words = max(
            layouts, key=lambda each: (layouts[each].merit[0], each in SEPARATORS.values(), layouts[each].merit)
        )
        self.layout, self.form, self._split = layouts[words], f"{self._encoding} text with {words}", readers[words]

    def rows(self, each_block: int | None = None) -> Iterator[Row]:
        """All of them; or for a quick look, only so many from the start of each block of lines, and the last."""
        done = 0
        with self._text() as text:
            while lines := list(islice(text, BLOCK_LINES)):
                quotes = "".join(lines).count('"')
                while quotes % 2 and len(lines) < BLOCK_LINES + LONGEST_RECORD and (line := next(text, "")):
                    lines.append(line)
                    quotes += line.count('"')
                for number, cells in self._split(lines[:each_block]):
                    yield done + number, cells
                done += len(lines)
                if each_block and each_block < len(lines) < BLOCK_LINES:
                    yield from ((done, cells) for _, cells in self._split(lines[-1:]))

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._opened(), self._encoding, errors="replace")


def _separated(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """A quote that is never closed would swallow the rows below it; its line is then read without quoting."""
    done = 0
    while done < len(lines):
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                upto = start + reader.line_num
                if upto > done + 1 and _swallows(lines[done:upto], separator):
                    break
                yield done + 1, cells
                done = upto
            else:
                return
        except csv.Error:
            pass
        done += 1
        yield done, [cell.strip('"\n') for cell in lines[done - 1].split(separator)]


def _swallows(lines: Sequence[str], separator: str) -> bool:
    """Whether a later line of one record begins as its first does, and so is a row and not the rest of a text."""
    first, *later = (re.sub(r"\d+", "0", line.lstrip('"'))[:4] for line in lines[:4])
    return len(lines) > LONGEST_RECORD or any(
        separator in line and (start == first or line.count(separator) >= lines[0].count(separator) > 1)
        for start, line in zip(later, lines[1:], strict=False)
    )


def _aligned(lines: Sequence[str]) -> Iterator[Row]:
    return enumerate((re.split(r"\s{2,}|\t", line.strip()) for line in lines), 1)


def _spaced(lines: Sequence[str]) -> Iterator[Row]:
    return enumerate(map(str.split, lines), 1)


def _timed_lines(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        found = LEADING_TIME.match(line if line[:1] == "[" else f" {line}")
        yield number, list(found.groups()) if found else [line]
