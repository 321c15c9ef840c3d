"""Reading what `diagnose` is given: events as JSON Lines, alarms typed one a line, or a plant's export."""

import codecs
import json
import re
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, fields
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
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.typed_alarms import read_typed
from sim.events import EVENT_TYPES, Alarm, Check, Event, Finding, Nameplate, Place

MAX_TYPED_BYTES = 5_000_000
MAX_LINE_CHARS = 100_000
MAX_NUMBER = 1e11  # room for Unix times, and far from overflow when squared
CHUNK_BYTES = 65_536
MAX_INTEGERS = {"id": 2**63 - 1, "priority": 2**31 - 1}  # what the store can hold
LATE_S = 120.0
_MAY_BE_ZERO = frozenset({"id", "t", "low_amps", "empty_amps", "underspeed_mps"})
# A list, because pydantic takes no configuration for a bare dataclass.
_ADAPTERS: dict[str, TypeAdapter[list[Event]]] = {
    kind: TypeAdapter(list[event_type], config=ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True))  # type: ignore[valid-type]
    for kind, event_type in EVENT_TYPES.items()
}


@dataclass(frozen=True)
class Recording:
    events: Iterable[Event]  # events are read as they are asked for, and a bad one raises `BadInput` then
    typed: bool
    timed: bool  # False for typed alarms with no time of day: all are then at 0, in order
    notes: tuple[str, ...] = ()  # how a plant's export was read


def read_recording(catalogue: Catalogue, path: str, choices: Reading | None = None) -> Recording:
    """`-` is standard input. Raises `BadInput`, naming the cause and the place."""
    name = "standard input" if path == "-" else path
    chunks = _chunks(path, name)
    opening, marks = bytearray(), 0
    while marks < 8 and len(opening) < MAX_TYPED_BYTES and (chunk := next(chunks, b"")):
        opening += chunk
        marks += len(chunk.strip(b" \t\r\n\0"))
    head = bytes(opening)
    encoding = json.detect_encoding(head)  # by byte-order mark, or by where the zero bytes fall
    start = head.decode(encoding, errors="replace").lstrip()
    if re.match(r"\[\s*\{|\{\s*\n", start):
        raise BadInput(f"{name} is one JSON document; events must be JSON Lines, one whole object a line.")
    if re.match(r"""\{\s*["'}]""", start):
        text = codecs.iterdecode(chain([head], chunks), encoding, errors="replace")
        return Recording(_events(catalogue, _lines(text, name), name), typed=False, timed=True)
    data = bytearray(head)
    while len(data) <= MAX_TYPED_BYTES and (chunk := next(chunks, b"")):
        data += chunk
    if event := re.search(rb'(?m)^\{[^\n]*"kind":', data[:CHUNK_BYTES]):
        line = data.count(b"\n", 0, event.start()) + 1
        raise BadInput(f"{name} has JSON events from line {line}. Take out what stands above them.")
    if choices or re.search(rb"[,;|\t]|  |^PK|^\xd0\xcf", data[:CHUNK_BYTES]):
        is_a_file = path != "-" and Path(path).is_file()
        if export := _export(catalogue, Path(path) if is_a_file else bytes(data) + b"".join(chunks), name, choices):
            return export
    if len(data) > MAX_TYPED_BYTES:
        raise BadInput(
            f"{name} is over {MAX_TYPED_BYTES // 10**6} MB, too long for typed alarms, and has no header as an export"
            " has."
        )
    alarms, timed = read_typed(catalogue, _text(bytes(data), encoding, name), name)
    return Recording(alarms, typed=True, timed=timed)


def _export(catalogue: Catalogue, source: bytes | Path, name: str, choices: Reading | None) -> Recording | None:
    """None for what is no table with a header, unless a person has said how to read it as one."""
    from beltwatch.inputs.exports import export_events, is_an_export  # pandas is slow to load, and seldom needed
    from beltwatch.inputs.tables import TableFile

    try:
        file = TableFile(source, name, choices or Reading())
        sample = file.sample()
    except BadInput:
        if choices or (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_TYPED_BYTES:
            raise
        return None
    if not (choices or is_an_export(sample, catalogue)):
        return None
    events, notes = export_events(catalogue, file, sample, choices or Reading())
    return Recording(events, typed=False, timed=True, notes=tuple(notes))


def _chunks(path: str, name: str) -> Iterator[bytes]:
    if path == "-" and sys.stdin is None:
        raise BadInput("Cannot read standard input: it is closed.")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            # By lines, so that events piped from a running process are answered as they come.
            yield from iter(lambda: file.readline(CHUNK_BYTES), b"")
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}.") from error


def _text(data: bytes, encoding: str, name: str) -> str:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # Every word that can be placed is ASCII, so a wrong code page only misspells the rest.
        text = data.decode("cp1252" if encoding == "utf-8" else encoding, errors="replace")
    # Without a terminal's colours, or fixed-width padding.
    text = re.sub("\x1b\\[[0-9;]*[A-Za-z]|(?<!\0)\0+(?=[\r\n]|$)", "", text)
    controls = len(re.findall("[\x00-\x08\x0e-\x19\x1c-\x1f\ufffd]", text))
    if controls > len(text) / 20 or text.startswith(("%PDF", "{\\rtf")):
        raise BadInput(f"{name} is not plain text. Give events as JSON Lines, or alarms typed one a line.")
    return text


def _lines(pieces: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    number, rest = 1, ""
    for piece in chain(pieces, ["\n"]):
        *whole, rest = (rest + piece).split("\n")
        for place, line in enumerate((*whole, rest), number):
            if len(line.removesuffix("\r")) > MAX_LINE_CHARS:
                raise BadInput(
                    f"{name}, line {place}: over {MAX_LINE_CHARS:,} characters; each event needs its own line."
                )
        for line in whole:
            if line := line.strip(" \t\r\ufeff\x1a"):
                yield number, line
            number += 1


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


def _event(catalogue: Catalogue, line: str) -> Event:
    try:
        record = from_json(line)
    except ValueError as error:
        raise ValueError(f"not valid JSON ({str(error).replace('line 1 ', '')})") from error
    if not isinstance(record, dict):
        raise ValueError("an event must be a JSON object")
    kind = record.get("kind")
    if not isinstance(kind, str) or kind not in _ADAPTERS:
        found = "is missing" if kind is None else f"is {one_line(repr(kind), 40)}"
        raise ValueError(f"`kind` {found}; it must be one of {', '.join(EVENT_TYPES)}")
    try:
        (event,) = _ADAPTERS[kind].validate_python([record])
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
