"""Reading what `diagnose` is given: events as JSON Lines, alarms typed one a line, or a plant's export."""

import re
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json

from agent.alarms import placed
from agent.catalogue import Catalogue
from agent.perception import REMEMBERED_IDS
from agent.tokens import one_line
from beltwatch.errors import BadInput
from beltwatch.inputs.encodings import WORKBOOK_STARTS, check_text, encoding_of
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.typed_alarms import is_a_table, read_typed
from sim.events import EVENT_TYPES, Alarm, Check, Event, Finding, Nameplate, Place
from sim.tables import SAVE_AS_UTF8

MAX_TYPED_BYTES = 5_000_000
MAX_LINE_CHARS = 100_000
MAX_NUMBER = 1e11  # room for Unix times, and far from overflow when squared
MAX_INTEGERS = {"id": 2**63 - 1, "priority": 2**31 - 1}  # what the store can hold
LATE_S = 120.0
_MAY_BE_ZERO = frozenset({"id", "t", "low_amps", "empty_amps", "underspeed_mps"})


@dataclass(frozen=True)
class Recording:
    """The events of a file that `diagnose` was given."""

    events: Iterable[Event]  # events are read as they are asked for, and a bad one raises `BadInput` then
    typed: bool
    timed: bool  # False for typed alarms with no time of day: all are then at 0, in order
    notes: tuple[str, ...] = ()  # how the file was read


def read_recording(catalogue: Catalogue, path: str, reading: Reading | None = None, asset: str = "") -> Recording:
    """Read a file, or standard input for `-`. Raises `BadInput`, naming the cause and the place."""
    name = "standard input" if path == "-" else path
    lines = _lines(path, name)
    head: list[bytes] = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    start = b"".join(head).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")  # in any form of Unicode
    if re.match(rb"\[\s*(?:\{|$)|\{\s*$", start):
        raise BadInput(f"{name} is one JSON document; events must be JSON Lines, one whole object a line.")
    if re.match(rb"""\{\s*["'}]""", start):
        return Recording(_events(catalogue, _json_lines(chain(head, lines), name), name), typed=False, timed=True)
    data, is_a_file = bytearray(b"".join(head)), path != "-" and Path(path).is_file()
    for line in lines:
        data += line
        if is_a_file and len(data) > MAX_TYPED_BYTES:  # only an export is this long, and it is read from its path
            break
    return read_alarms(catalogue, bytes(data), name, reading or Reading(), asset, Path(path) if is_a_file else None)


def read_alarms(
    catalogue: Catalogue, data: bytes, name: str, reading: Reading, asset: str = "", path: Path | None = None
) -> Recording:
    """Read typed alarms or a plant's export. Where `path` is given, `data` may be only the start of that file."""
    names_columns = (
        reading.columns or reading.where or reading.unless or reading.signals or reading.sheet or reading.time_unit
    )
    if not names_columns and not data.startswith(WORKBOOK_STARTS):
        encoding = encoding_of([data], name, reading.encoding)
        text = data.decode(encoding, errors="replace")
        if event := re.search(r'(?m)^\{[^\n]*"kind":', text[:MAX_LINE_CHARS]):
            line = text.count("\n", 0, event.start()) + 1
            raise BadInput(f"{name} has JSON events from line {line}. Take out what stands above them.")
        check_text(text, name)
        if not is_a_table(text):
            if len(data) > MAX_TYPED_BYTES:
                size = f"{MAX_TYPED_BYTES // 10**6} MB"
                raise BadInput(f"{name} is over {size}, too long for typed alarms, and it is no table.")
            without_colours = re.sub("\x1b\\[[0-9;]*[A-Za-z]", "", text)
            alarms, timed = read_typed(catalogue, without_colours, name, reading)
            notes = () if encoding.startswith("utf") else (f"Read as {encoding} text; --encoding changes that.",)
            return Recording(alarms, typed=True, timed=timed, notes=notes)
    from beltwatch.inputs.exports import export_events  # pandas is slow to load, and only a table needs it

    events, how_read = export_events(catalogue, path or data, name, reading, asset)
    return Recording(events, typed=False, timed=True, notes=tuple(how_read))


def _lines(path: str, name: str) -> Iterator[bytes]:
    """Yield a file's lines as they come, so that events from a running process are answered at once."""
    if path == "-" and sys.stdin is None:
        raise BadInput("Cannot read standard input: it is closed.")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            yield from iter(lambda: file.readline(5 * MAX_LINE_CHARS), b"")
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}.") from error


def _json_lines(lines: Iterable[bytes], name: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    for number, line in enumerate(lines, 1):
        try:
            text = line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            text = "\0"
        if len(text) > MAX_LINE_CHARS or len(line) >= 5 * MAX_LINE_CHARS:
            raise BadInput(f"{name}, line {number}: over {MAX_LINE_CHARS:,} characters; each event needs its own line.")
        if "\0" in text:  # as in UTF-16
            raise BadInput(f"{name}, line {number}: not UTF-8 text. {SAVE_AS_UTF8}")
        if text := text.strip(" \t\x1a"):
            yield number, text


def _events(catalogue: Catalogue, lines: Iterable[tuple[int, str]], name: str) -> Iterator[Event]:
    recent: OrderedDict[int, Event] = OrderedDict()
    newest: Event | None = None
    for number, line in lines:
        try:
            event = _event(catalogue, line)
            _check_follows(event, newest or event, recent.get(event.id))
        except ValueError as error:
            raise BadInput(f"{name}, line {number}: {error}.") from error
        if newest is None or event.t > newest.t:
            newest = event
        recent[event.id] = event
        if len(recent) > REMEMBERED_IDS:
            recent.popitem(last=False)
        yield event


def _check_follows(event: Event, newest: Event, same_id: Event | None) -> None:
    if same_id not in (None, event):
        raise ValueError(f"Two different events have the `id` {event.id}; give one run a file")
    if event.line != newest.line:
        raise ValueError(f"`line` changes to {one_line(event.line, 40)!r}; give one line's events a file")
    if same_id is None and event.t < newest.t - LATE_S:
        raise ValueError(
            f"`t` falls from {newest.t:.10g} to {event.t:.10g}; an event may be {LATE_S:.0f} s late at most"
        )


@cache
def _validator(kind: str) -> TypeAdapter[list[Event]]:
    """Return the validator of a list of such events. pydantic takes no configuration for a bare dataclass."""
    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(list[EVENT_TYPES[kind]], config=config)  # type: ignore[valid-type]


def _event(catalogue: Catalogue, line: str) -> Event:
    try:
        record = from_json(line)
    except ValueError as error:
        raise ValueError(f"not valid JSON ({str(error).replace('line 1 ', '')})") from error
    if not isinstance(record, dict):
        raise ValueError("an event must be a JSON object")
    kind = record.get("kind")
    if not isinstance(kind, str) or kind not in EVENT_TYPES:
        found = "is missing" if kind is None else f"is {one_line(repr(kind), 40)}"
        raise ValueError(f"`kind` {found}; it must be one of {', '.join(EVENT_TYPES)}")
    try:
        (event,) = _validator(kind).validate_python([record])
    except ValidationError as error:
        first = error.errors()[0]
        field = one_line(".".join(map(str, first["loc"][1:])), 60)
        raise ValueError(f"`{field}` of this {kind} event: {first['msg'][0].lower()}{first['msg'][1:]}") from error
    _check_ranges(event, record)
    if isinstance(event, Check):
        _check_names(catalogue, event)
    return placed(catalogue, event) if isinstance(event, Alarm) else event


def _check_names(catalogue: Catalogue, event: Check) -> None:
    for field, known in (("check", [*catalogue.checks]), ("finding", [Finding.NORMAL, *catalogue.found])):
        if getattr(event, field) not in known:
            raise ValueError(
                f"`{field}` of this check event must be one of {', '.join(known)}; a site's own need --site"
            )


def _check_ranges(event: Event, record: dict[str, Any]) -> None:
    if event.t < 0:
        raise ValueError("`t` must not be negative")
    for field, most in MAX_INTEGERS.items():
        if not 0 <= getattr(event, field, 0) <= most:
            raise ValueError(f"`{field}` must be from 0 to {most:,}")
    for field in record:
        value = getattr(event, field, None)
        if isinstance(value, float) and (abs(value) > MAX_NUMBER or isinstance(record[field], bool)):
            raise ValueError(f"`{field}` must be a number no larger than {MAX_NUMBER:g}")
    if isinstance(event, Nameplate):
        _check_nameplate(event)


def _check_nameplate(nameplate: Nameplate) -> None:
    for field in fields(nameplate):
        value = getattr(nameplate, field.name)
        if isinstance(value, float) and value < (0 if field.name in _MAY_BE_ZERO else 1e-3):
            raise ValueError(f"`{field.name}` of the nameplate must be above zero")
    places_m = [nameplate.eyes_m.get(place, -1.0) for place in Place]
    if not 0 <= places_m[0] < places_m[1] < places_m[2] <= nameplate.length_m:
        raise ValueError("`eyes_m` must place the entry, middle and exit eyes in that order along the belt")
