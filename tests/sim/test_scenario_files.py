import json
from pathlib import Path

import pytest

from sim.scenario import MAX_FILE_BYTES, load_scenario, parse_scenario, scenario_names
from sim.tables import FileError
from tests.support.runs import raised_keys, unattended

JAM = 'duration_s = 600\ndescription = "Förderband"\n[[faults]]\nkind = "jam"\nat_s = 60\n'
ACTION = "duration_s = 60\n[[actions]]\nat_s = 5\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "duration_s is missing; it must be a number of seconds from 1"),
        ("duration = 5", "duration is not a key here. Allowed: duration_s, "),
        ('duration_s = "1,5"', "line 1: duration_s must be a number of seconds from 1 to 31,622,400, not '1,5'"),
        ("duration_s = nan", "duration_s must be"),
        ("duration_s = true", "duration_s must be"),
        ("duration_s = 1" + "0" * 400, "duration_s must be"),
        ("duration_s = 1\na" + ".a" * 5000 + " = 1", "line 2: a key has over 20 parts"),
        ("line = {a" + ' . "a"' * 5000 + " = 1}", "line 1: a key has over 20 parts"),
        ("duration_s = ", "not valid TOML"),
        ("duration_s = " + "[" * 5000, "not valid TOML"),
        ("duration_s = 60\nline = 3", "line must be a table"),
        ("duration_s = 60\nfaults = [3]", "faults[1] must be a list of tables"),
        ("duration_s = 60\n[faults]\nkind = 'jam'", "each written [[faults]]"),
        ("duration_s = 60\n[line]\nspeed_mps = 0", "line.speed_mps must be a number from 0.2 to 3, not 0"),
        ("duration_s = 60\n[line]\nspeed_mps = 0.2\nparcels_per_min = 60", "line.parcels_per_min must be at most 24"),
        ("duration_s = 60\n[operator]\nnap_s = 1", "operator.nap_s is not a key here. Allowed: present, "),
        (JAM.replace('"jam"', '"jamm"'), "faults[1].kind must be one of jam, belt_slip, "),
        (JAM + "severity = 1.5", "faults[1].severity must be a number from 0 to 1, not 1.5"),
        (JAM + "where = 'top'", "faults[1].where must be one of entry, middle, exit, not 'top'"),
        (JAM + "stuck = 'on'", "faults[1].stuck is allowed only where kind is sensor_stuck"),
        (JAM.replace("= 60\n", "= 900\n"), "faults[1].at_s must be less than duration_s"),
        (JAM.replace("600", "6000000") + "every_s = 60", "at most 10,000 times"),
        (ACTION + "do = 'dance'", "actions[1].do must be one of start, stop, "),
        (ACTION + "do = 'stop'\nfast = true", "actions[1].fast is not a key here. Allowed: at_s, do"),
        (ACTION + "do = 'run_check'\ncheck = 'x'", "line 5: actions[1].check must be one of walk_line, "),
        (ACTION + "do = 'inject'\nkind = 'jam'\nseverity = 3", "actions[1].severity must be a number from 0 to 1"),
        ("#" * (MAX_FILE_BYTES + 1), "too large"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_scenario_names_the_key_and_what_is_allowed(text, message):
    with pytest.raises(FileError) as error:
        parse_scenario(text, "mine.toml")
    assert str(error.value).startswith("mine.toml: ")
    assert message in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_from_any_editor(encoding, newline):
    Path("mine.toml").write_bytes(JAM.replace("\n", newline).encode(encoding))
    assert load_scenario("mine.toml") == parse_scenario(JAM)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1251"])
def test_a_file_that_is_not_utf8_is_refused_with_how_to_save_it(encoding):
    Path("mine.toml").write_bytes('duration_s = 60\ndescription = "Затор"'.encode(encoding))
    with pytest.raises(FileError, match=r"mine\.toml: not UTF-8 text.*save it again as UTF-8"):
        load_scenario("mine.toml")


def test_a_scenario_pasted_from_a_web_page_may_have_no_break_spaces():
    assert parse_scenario(JAM.replace(" ", "\N{NO-BREAK SPACE}")) == parse_scenario(JAM)


@pytest.mark.parametrize("name", scenario_names())
def test_a_scenario_survives_being_written_out(name):
    assert parse_scenario(load_scenario(name).to_toml()) == load_scenario(name)


def test_simulate_prints_events_and_writes_the_truth(cli):
    Path("mine.toml").write_text(JAM, encoding="utf-8")
    ran = cli("simulate", "mine.toml", "--seed", 3, "--truth", "truth.jsonl")
    events = [json.loads(line) for line in ran.out.splitlines()]
    assert (ran.code, events[0]["kind"], events[-1]["t"]) == (0, "nameplate", 600)
    assert "check" not in {event["kind"] for event in events}
    (truth,) = map(json.loads, Path("truth.jsonl").read_text().splitlines())
    assert (truth["kind"], truth["start_s"]) == ("jam", 60)
    assert cli("simulate", "mine.toml", "--seed", 3).out == ran.out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["no-such"], "Built in: bearing-wear, "),
        (["."], "cannot be read"),
        (["mine.toml", "--truth", "nowhere/truth.jsonl"], "--truth: cannot write"),
        (["mine.toml", "--truth", "./mine.toml"], "--truth would overwrite"),
    ],
)
def test_simulate_refuses_bad_input_before_printing_anything(cli, args, message):
    Path("mine.toml").write_text(JAM, encoding="utf-8")
    ran = cli("simulate", *args)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert Path("mine.toml").read_text(encoding="utf-8") == JAM


def test_a_kind_of_the_scenarios_own_is_a_sum_of_effects():
    own = 'duration_s = 400\nfaults = [{kind = "dragging brake", at_s = 60, effects = {friction = 0.5, slip = 0.5}}]'
    scenario = parse_scenario(own)
    assert parse_scenario(scenario.to_toml()) == scenario
    assert "underspeed@tail" in raised_keys(unattended(scenario))
    for old, new, why in (
        ("slip", "skid", "effects"),
        ("0.5}", "9}", "up to 2"),
        ("dragging brake", "jam", "your own"),
    ):
        with pytest.raises(FileError, match=why):
            parse_scenario(own.replace(old, new))


REPEATING = 'duration_s = 13000\n[operator]\npresent = {}\n[[faults]]\nkind = "jam"\nseverity = 0\nevery_s = 60\n'


@pytest.mark.parametrize(("present", "message"), [("false", "With no operator"), ("true", "By day 1 03:20")])
def test_faults_that_pile_up_are_refused(cli, present, message):
    Path("pile.toml").write_text(REPEATING.format(present))
    ran = cli("simulate", "pile.toml")
    assert (ran.code, bool(ran.out)) == (2, present == "true")
    assert message in ran.err
    assert "Give them lasts_s" in ran.err


def test_faults_that_end_by_themselves_may_repeat_as_often(cli):
    Path("passing.toml").write_text(REPEATING.format("false") + "lasts_s = 30\n")
    assert cli("simulate", "passing.toml", "--truth", "truth").code == 0
    assert len(Path("truth").read_text().splitlines()) == 217
