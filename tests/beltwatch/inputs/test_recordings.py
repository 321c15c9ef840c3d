import io
import json
import subprocess
import sys

import pytest

from beltwatch.errors import BadInput
from beltwatch.inputs.recordings import MAX_TYPED_BYTES, read_recording
from sim.events import Alarm, Current
from tests.support.catalogue import CATALOGUE

ALARMS = ("Drive motor drawing 15.2 A, limit 12 A", "Proximity eye timed out after 8 s", "E-stop pressed")
CURRENT = {"kind": "current", "id": 1, "t": 0, "line": "a", "source": "motor", "amps": 8.8}
EIGHT = 8 * 3600


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "alarms.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_recording(CATALOGUE, str(path))

    return read


def typed(*prefixes):
    return "\n".join(prefix + alarm for prefix, alarm in zip(prefixes, ALARMS, strict=True))


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "prefixes",
    [
        ("08:00:00 ", "08:05:00 ", "08:07:00 "),
        ("[8:00] ", "[8:05] ", "[8:07] "),
        ("8am - ", "8:05 AM - ", "8:07 a.m. - "),
        ("08.00 ", "08.05 ", "08.07 "),
        ("1. 08:00 ", "2) 08:05 ", "#3 08:07 "),
        ("08:00 ALARM 1: ", "ALARM 2: 08:05 ", "- 08:07: "),
        ("2026-03-11T08:00:00Z,", "2026-03-11T08:05:00.000+00:00;", "2026-03-11 08:07:00\t"),
        ("[11/03/2026 08:00] ", "[11/03/2026 08:05] ", "[11/03/2026 08:07] "),
        ("11 Mar 2026 08:00 ", "March 11, 2026 08:05 ", "Wed 11-Mar-26 08:07 "),
        ("08:00 ", "2026-03-11 08:05 ", "08:07 "),
    ],
)
def test_times_dates_and_numbers_in_front_are_read_and_taken_off(read, prefixes):
    recording = read(typed(*prefixes))
    assert (recording.typed, recording.timed) == (True, True)
    assert [(each.t - EIGHT, each.text) for each in recording.events] == list(zip((0, 300, 420), ALARMS, strict=True))


def test_lines_without_times_are_in_order_and_have_no_gaps(read):
    recording = read(typed("1. ", "ALARM 2: ", "\u2022 "))
    assert not recording.timed
    assert [(each.id, each.t, each.code) for each in recording.events] == [
        (1, 0, "current_high"),
        (2, 0, "eye_timeout"),
        (3, 0, "estop"),
    ]


@pytest.mark.parametrize(
    ("prefixes", "times"),
    [
        (("23:58 ", "00:03 ", "00:05 "), [86_280, 86_580, 86_700]),
        (("02:00 ", "17:00 ", "09:00 "), [7_200, 61_200, 118_800]),
        (("", "08:05 ", ""), [29_100] * 3),
        (("31/03/26 08:00 ", "01/04/26 08:00 ", "02/04/26 08:00 "), [EIGHT, EIGHT + 86_400, EIGHT + 172_800]),
    ],
)
def test_time_runs_on_past_midnight_and_across_dates(read, prefixes, times):
    assert [each.t for each in read(typed(*prefixes)).events] == times


@pytest.mark.parametrize("text", ["Current decreased 12 A", "Junction 3 open", "Firmware 1.2.10 old", "Error 34:12"])
def test_words_that_resemble_a_date_or_a_time_stay_in_the_alarm(read, text):
    assert [(each.t, each.text) for each in read(f"{text}\n08:00 {text}\n{text} at 08:05").events] == [
        (EIGHT, text),
        (EIGHT, text),
        (EIGHT + 300, text),
    ]


def test_colour_codes_and_padding_are_left_out(read):
    (alarm,) = read("\x1b[31m08:00 E-stop\x1b[0m\0\0\0\r\n").events
    assert (alarm.t, alarm.text) == (EIGHT, "E-stop")


def test_a_list_with_the_newest_first_is_put_in_order(read):
    assert [each.text for each in read(typed("00:05 ", "00:03 ", "23:58 ")).events] == list(reversed(ALARMS))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_usual_encodings_give_the_same_alarms(read, encoding):
    (alarm,) = read("08:00 Gearbox at 90 \u00b0C\r\n\r\n".encode(encoding)).events
    assert (alarm.text, alarm.code) == ("Gearbox at 90 \u00b0C", "other:gearbox_at_c")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_events_must_be_utf8(read, encoding):
    text = json.dumps(CURRENT | {"line": "Süd"}, ensure_ascii=False)
    assert [event.line for event in read(text.encode("utf-8-sig")).events] == ["Süd"]
    with pytest.raises(BadInput, match=r"alarms\.txt, line 1: not UTF-8 text.*save it again as UTF-8"):
        list(read(text.encode(encoding)).events)


@pytest.mark.parametrize(
    "prefixes",
    [
        ("2026-10-25T02:50:00+02:00 ", "2026-10-25T02:55:00+02:00 ", "2026-10-25T01:02:00Z "),
        ("2026-11-01 01:50 CDT ", "2026-11-01 01:55 CDT ", "2026-11-01 01:02 CST "),
        ("02:50+02:00 ", "02:55 ", "01:02 UTC "),
    ],
)
def test_a_zone_that_a_line_gives_is_kept(read, prefixes):
    alarms = read(typed(*prefixes)).events
    assert [(alarm.t - alarms[0].t, alarm.text) for alarm in alarms] == list(zip((0, 300, 720), ALARMS, strict=True))


def test_a_zone_can_be_given_for_lines_that_have_none(cli, tmp_path):
    (tmp_path / "a.txt").write_text(typed("2026-10-25 02:50 ", "02:55 ", "02:02 "))
    times = [
        json.loads(line)["t"]
        for line in cli("diagnose", "a.txt", "--json", "--timezone", "Europe/Berlin").out.splitlines()
    ]
    assert times == [10_200, 10_500, 10_920]


def test_typed_alarms_need_no_table_reader(tmp_path):
    (tmp_path / "a.txt").write_text(typed("08:00 ", "08:05 ", "08:07 "))
    program = (
        "import sys; from agent.catalogue import load_catalogue;"
        "from beltwatch.inputs.recordings import read_recording;"
        "read_recording(load_catalogue(), 'a.txt'); print(*{'pandas', 'pyarrow', 'chardet'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n---\n", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00" * 9, "cannot be opened as a workbook"),
        (b"E-stop\n" * (MAX_TYPED_BYTES // 7 + 1), "over 5 MB"),
        ("E-stop\n25:61 E-stop", "line 2: '25:61' is not a time"),
        ("2026-02-30 08:00 E-stop", "line 1: '2026-02-30' is not a date"),
        ("01/02/2026 08:00 E-stop\n02/02/2026 08:00 E-stop", "day first or month first"),
        ("# Monday's run\n" + jsonl(CURRENT), "has JSON events from line 2"),
        (json.dumps([CURRENT]), "must be JSON Lines"),
        (jsonl(CURRENT) + '{"kind": "cur', "line 2: not valid JSON"),
        (jsonl(CURRENT, [1]), "line 2: an event must be a JSON object"),
        (jsonl(CURRENT | {"kind": "volts"}), "line 1: `kind` is 'volts'"),
        (jsonl(CURRENT | {"amps": float("nan")}), "`amps` of this current event: input should be a finite number"),
        (jsonl(CURRENT | {"amps": 1e300}), "`amps` must be a number"),
        (jsonl(CURRENT | {"id": 2**70}), "`id` must be from 0"),
        (jsonl(Alarm(1, 0, "a", "estop", "estop", "", 2**40, True).to_json()), "`priority` must be from 0"),
        (jsonl(CURRENT | {"t": 5000}, CURRENT | {"id": 2, "t": 10}), "line 2: `t` falls from 5000 to 10"),
        (jsonl(CURRENT | {"t": -1}), "`t` must not be negative"),
        (jsonl({"kind": "current", "id": 1}), "`t` of this current event: field required"),
        (jsonl(CURRENT, CURRENT | {"amps": 9}), "line 2: Two different events have the `id` 1"),
        (jsonl(CURRENT, CURRENT | {"id": 2, "line": "b"}), "line 2: `line` changes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause_and_place(read, content, message):
    with pytest.raises(BadInput, match=message):
        list(read(content).events)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(BadInput, match="No such file"):
        read_recording(CATALOGUE, str(tmp_path / "absent"))
    with pytest.raises(BadInput, match="Is a directory"):
        read_recording(CATALOGUE, str(tmp_path))


def test_closed_standard_input_is_refused(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(BadInput, match="it is closed"):
        read_recording(CATALOGUE, "-")


def test_events_stream_from_standard_input_with_repeats_late_ones_and_extra_fields(monkeypatch):
    content = jsonl(CURRENT | {"id": 2, "t": 1, "note": "x"}, CURRENT, CURRENT) + "broken"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    events = iter(read_recording(CATALOGUE, "-").events)
    assert [next(events) for _ in range(3)] == [Current(n, n - 1, "a", "motor", 8.8) for n in (2, 1, 1)]
    with pytest.raises(BadInput, match="standard input, line 4"):
        next(events)


def test_a_foreign_code_is_kept_unless_its_words_can_be_placed(read):
    alarms = [Alarm(n, 0, "a", "plc", "E17", text, 1, True) for n, text in enumerate(["Door open", ALARMS[0]])]
    door, current = read(jsonl(*(each.to_json() for each in alarms))).events
    assert door == alarms[0]
    assert (current.code, current.source, current.value, current.limit) == ("current_high", "motor", 15.2, 12)


def test_a_line_of_events_may_have_100_000_characters_and_no_more(read):
    line = json.dumps(CURRENT)[:-1].ljust(99_999) + "}"
    assert len(list(read(f"{line}\r\n").events)) == 1
    with pytest.raises(BadInput, match="line 2: over 100,000 characters"):
        list(read(f"{line}\n {line}\n").events)


def test_a_time_is_found_after_many_that_are_none(read):
    (alarm,) = read("Overload " + "1:20 " * 1_900 + "at 8:00").events
    assert alarm.t == EIGHT
