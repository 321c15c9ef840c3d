"""A list of people, typed in or saved from a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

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
    return _entries(((number, line, "") for number, line in enumerate(text.splitlines(), 1)), "The list")


def read_roster(content: bytes, source: str, encoding: str | None = None) -> RosterFile:
    """Read CSV with a column of names, or of first and last names. A bare list of names needs no heading."""
    if len(content) > MAX_ROSTER_BYTES:
        raise BadInput(f"{source} is over 1 MB, which is too large for a roster.")
    if content.startswith(WORKBOOK_STARTS):
        raise BadInput(f"{source} is not a text file. Save the sheet as CSV.")
    encoding = encoding_of([content], source, encoding)
    text = content.decode(encoding, errors="replace").replace("\0", "").rstrip("\x1a")
    check_text(text, source)
    try:
        splits = [_rows(text, separator) for separator in sorted(SEPARATORS, key=text.count, reverse=True)]
    except csv.Error as error:
        raise BadInput(f"{source} is not CSV ({error}).") from error
    for headings, rows in product((HEADINGS, HEADINGS | {"name": PEOPLE}), splits):
        for place, (_, header) in enumerate(rows[:HEADER_WITHIN]):
            if columns := _columns(header, headings):
                below = [row for row in rows[place + 1 :] if row[1] != header]
                return RosterFile(_entries(_people(below, columns, len(header), source), source), encoding)
    if re.match(HEADINGS["code"], text.casefold()):
        raise BadInput(f'{source} has no column of names. Head one "Name".')
    if crowded := next((number for number, cells in splits[0] if sum(map(bool, cells)) > 1), None):
        advice = 'Head the one with the names "Name", or head two "First name" and "Last name".'
        raise BadInput(f"{source}, line {crowded}: there are several columns. {advice}")
    return RosterFile(_entries(_people(splits[0], {"name": 0}, 1, source), source), encoding)


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]


def _columns(header: list[str], headings: dict[str, str]) -> dict[str, int]:
    """Return the place of the first column that has each heading; or nothing if they do not give a whole name."""
    columns: dict[str, int] = {}
    for (key, pattern), (place, cell) in product(headings.items(), enumerate(header)):
        if re.fullmatch(pattern, " ".join(re.findall(r"[^\W_]+", cell.casefold()))):
            columns.setdefault(key, place)
    if {"first", "last"} <= columns.keys():
        return {key: place for key, place in columns.items() if key != "name"}
    return columns if "name" in columns else {}


def _people(rows: list[Row], columns: dict[str, int], width: int, source: str) -> Iterator[tuple[int, str, str]]:
    """Yield each row's line, name and code. Under one heading, all cells are the name."""
    for number, written in rows:
        cells = [", ".join(filter(None, written))] if width == 1 else written
        if any(cells[width:]):
            raise BadInput(f"{source}, line {number}: there are more cells than headings. Put the name in quotes.")
        # An export puts an apostrophe before what looks like a formula.
        values = {key: re.sub(r"^'(?=[=+@-])", "", cells[n]) for key, n in columns.items() if n < len(cells)}
        if not (name := " ".join(values.get(key, "") for key in ("first", "name", "last")).strip()):
            raise BadInput(f"{source}, line {number}: this row has no name. Give it one, or take the row out.")
        yield number, name, values.get("code", "")


def _entries(people: Iterable[tuple[int, str, str]], source: str) -> list[RosterEntry]:
    found: dict[str, tuple[int, RosterEntry]] = {}
    for number, written, code in people:
        try:
            name = " ".join(checked_text(unicodedata.normalize("NFC", written.strip()), "name", MAX_CHARS).split())
            entry = RosterEntry(name, checked_text(code, "code", MAX_CHARS))
        except BadInput as error:
            raise BadInput(f"{source}, line {number}: {error}") from error
        if earlier := found.get(name.casefold()):
            advice = "If they are two people, add an initial or a number to one."
            raise BadInput(f"{source} has {name} twice, on lines {earlier[0]} and {number}. {advice}")
        if any(map(str.isalnum, name)):  # not a blank row or a rule
            found[name.casefold()] = number, entry
    if not 1 <= len(found) <= MAX_PEOPLE:
        raise BadInput(f"{source} has {len(found):,} names. It must have 1 to {MAX_PEOPLE:,}.")
    return [entry for _, entry in found.values()]
