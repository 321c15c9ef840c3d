"""A list of people, typed in or saved from a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from beltwatch.errors import BadInput, checked_text
from beltwatch.inputs.encodings import WORKBOOK_STARTS, check_text, encoding_of

MAX_PEOPLE = 2_000
MAX_ROSTER_BYTES = 2**20
MAX_CHARS = 60
HEADER_WITHIN = 20  # rows
SEPARATORS = ",;\t|"
HEADINGS = {
    "name": r"((full|display|employee|trainee|learner|student|staff|operator) ?)?names?",
    "first": r"(first|given|fore) ?names?",
    "last": r"(last|family|sur) ?name",
    "code": r"personal ?code",
}
PEOPLE = r"person|people|trainees?|learners?|students?|employees?|operators?"  # a name, where no other column is


Row = tuple[int, list[str]]  # a line's number, and its cells


@dataclass(frozen=True, slots=True)
class RosterEntry:
    name: str
    code: str = ""  # empty to have one made


@dataclass(frozen=True, slots=True)
class RosterFile:
    entries: list[RosterEntry]
    encoding: str


def typed_roster(text: str) -> list[RosterEntry]:
    """Read one name from each line."""
    return _entries(((n, [line]) for n, line in enumerate(text.splitlines(), 1)), {"name": 0}, "The list")


def read_roster(content: bytes, source: str, encoding: str | None = None) -> RosterFile:
    """Read CSV with a column of names, or of first and last names. A bare list of names needs no heading."""
    if len(content) > MAX_ROSTER_BYTES:
        raise BadInput(f"{source} is over 1 MB, which is too large for a roster.")
    if content.startswith(WORKBOOK_STARTS):
        raise BadInput(f"{source} is not a text file. Save the sheet as CSV.")
    encoding = encoding_of([content], source, encoding)
    text = content.decode(encoding, errors="replace").replace("\0", "").rstrip("\x1a")
    check_text(text, source)
    return RosterFile(_entries_in(text, source), encoding)


def _entries_in(text: str, source: str) -> list[RosterEntry]:
    headed = [found for separator in SEPARATORS if (found := _under_header(text, separator, source))]
    if headed:
        rows, columns, width = max(headed, key=lambda found: found[2])
        return _entries(_checked_rows(rows, columns, width, source), columns, source)
    rows = _rows(text, max(SEPARATORS, key=text.count), source)
    if crowded := next((n for n, cells in rows if sum(map(bool, cells)) > 1), None):
        raise BadInput(
            f'{source}, line {crowded}: there are several columns. Head the one with the names "Name", or head two '
            '"First name" and "Last name".'
        )
    return _entries(((n, ["".join(cells)]) for n, cells in rows), {"name": 0}, source)


def _rows(text: str, separator: str, source: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise BadInput(f"{source}, line {reader.line_num}: this is not CSV ({error}).") from error


def _under_header(text: str, separator: str, source: str) -> tuple[list[Row], dict[str, int], int] | None:
    """Return the rows below the header, the columns that matter and the width; or None if there is no header."""
    rows = _rows(text, separator, source)
    for place, (_, header) in enumerate(rows[:HEADER_WITHIN]):
        words = [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in header]
        columns = _columns(words, HEADINGS)
        if not (
            "name" in columns or {"first", "last"} <= columns.keys() or _has_header(rows[place + 1 : HEADER_WITHIN])
        ):
            columns |= _columns(words, {"name": PEOPLE})
        if {"first", "last"} <= columns.keys():
            columns.pop("name", None)
        elif "name" in columns and (half := columns.keys() & {"first", "last"}):  # such as "Name" beside "Surname"
            columns[min({"first", "last"} - half)] = columns.pop("name")
        elif "name" not in columns:
            continue
        return [row for row in rows[place + 1 :] if row[1] != header], columns, len(header)
    return None


def _columns(words: Sequence[str], headings: dict[str, str]) -> dict[str, int]:
    """Return the place of the first column that has each heading."""
    columns: dict[str, int] = {}
    for key, pattern in headings.items():
        for place, heading in enumerate(words):
            if re.fullmatch(pattern, heading):
                columns.setdefault(key, place)
    return columns


def _has_header(rows: Sequence[Row]) -> bool:
    """Whether one of these rows is a header. A title such as "Trainees" above it is then not taken for one."""
    return any(
        re.fullmatch(f"{HEADINGS['name']}|{HEADINGS['first']}", cell.casefold()) for _, row in rows for cell in row
    )


def _checked_rows(rows: Sequence[Row], columns: dict[str, int], width: int, source: str) -> Iterable[Row]:
    """Yield the rows, refusing one that has no name or too many cells. Under one heading, all cells are the name."""
    for number, cells in rows:
        if width == 1:
            yield number, [", ".join(filter(None, cells))]
        elif any(cells[width:]):
            raise BadInput(f"{source}, line {number}: there are more cells than headings. Put the name in quotes.")
        elif any(cells) and not any(cells[n] for key, n in columns.items() if key != "code" and n < len(cells)):
            raise BadInput(f"{source}, line {number}: this row has no name. Give it one, or take the row out.")
        else:
            yield number, cells


def _entries(rows: Iterable[Row], columns: dict[str, int], source: str) -> list[RosterEntry]:
    found: dict[str, tuple[int, RosterEntry]] = {}
    for number, cells in rows:
        values = {key: _unescaped(cells[n]) for key, n in columns.items() if n < len(cells)}
        try:
            name = checked_text(
                " ".join(values.get(key, "") for key in ("name", "first", "last")).strip(), "name", MAX_CHARS
            )
            entry = RosterEntry(" ".join(name.split()), checked_text(values.get("code", ""), "code", MAX_CHARS))
        except BadInput as error:
            raise BadInput(f"{source}, line {number}: {error}") from error
        if earlier := found.get(entry.name.casefold()):
            raise BadInput(
                f"{source} has {entry.name} twice, on lines {earlier[0]} and {number}. "
                "If they are two people, add an initial or a number to one."
            )
        if any(map(str.isalnum, entry.name)):  # not a blank row or a rule
            found[entry.name.casefold()] = number, entry
    if not 1 <= len(found) <= MAX_PEOPLE:
        raise BadInput(f"{source} has {len(found):,} names. It must have 1 to {MAX_PEOPLE:,}.")
    return [entry for _, entry in found.values()]


def _unescaped(cell: str) -> str:
    """Return a cell without the apostrophe that an export puts before what looks like a formula."""
    return unicodedata.normalize("NFC", re.sub(r"^'(?=[=+@-])", "", cell.strip()))
