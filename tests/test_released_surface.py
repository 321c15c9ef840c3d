"""A program written against a release keeps working. Each file in `data/releases` lists what one release offered."""

import json
from pathlib import Path

import pytest
from typer.main import get_command

import app
from beltwatch.cli import COMMANDS, build
from beltwatch.settings import Settings
from sim.scenario import Scenario

DATA = Path(__file__).parent / "data"
LOG = Path(__file__).parent / "beltwatch/inputs/exports/clean.csv"
RELEASES = {path.stem: json.loads(path.read_text()) for path in DATA.glob("releases/*.json")}
NAMED_BY_THE_DATA = ("body", "arguments", "confusion", "top1_by_kind", "skipped", "first_lines")
SCENARIO = """
duration_s = 900
faults = [{kind = "jam", at_s = 60, where = "middle"}]
actions = [{at_s = 70, do = "run_check", check = "supply_voltage"}]
"""


def fields(value, path=""):
    """Every path into a JSON value, with the type that stands at its end. A null may come to hold anything."""
    if isinstance(value, list):
        return {f"{path}: array"} | {each for item in value for each in fields(item, f"{path}[]")}
    if isinstance(value, dict):
        inside = {} if path.endswith(NAMED_BY_THE_DATA) else value
        return {f"{path}: object"} | {each for key in inside for each in fields(value[key], f"{path}.{key}")}
    return {
        path,
        *({bool: [f"{path}: boolean"], str: [f"{path}: text"], type(None): []}.get(type(value), [f"{path}: number"])),
    }


def flags():
    commands = get_command(build(COMMANDS)).commands
    return {
        name: {
            f"{flag}{'' if each.is_flag else ' VALUE'}" if each.param_type_name == "option" else f"argument {place}"
            for place, each in enumerate(command.params, 1)
            for flag in each.opts
        }
        for name, command in commands.items()
    }


def printed(cli):
    def run(*args):
        ran = cli(*args)
        assert ran.code == 0, ran.err
        return ran.out

    Path("run.toml").write_text(SCENARIO)
    Path("events").write_text(run("simulate", "run.toml", "--truth", "truth"))
    events = [json.loads(line) for line in Path("events").read_text().splitlines()]
    lines = {"diagnose": run("diagnose", "events", "--line", "line-1", "--json", "--prompts", "prompts")}
    lines |= {name: Path(name).read_text() for name in ("truth", "prompts")}
    advisory = json.loads(run("review", "list", "--json"))[0]["id"]
    episode = next(each for each in json.loads(run("memory", "list", "--json")) if each["kind"] == "episode")["id"]
    whole = {
        "review reject": run("review", "reject", advisory, "--cause", "overload", "--user", "a", "--json"),
        "review list": run("review", "list", "--json"),
        "review withdraw": run("review", "withdraw", advisory, "--reason", "a slip", "--user", "a", "--json"),
        "review approve": run("review", "approve", advisory, "--user", "a", "--json"),
        "memory correct": run("memory", "correct", episode, "--to", "overload", "--json"),
        "memory list": run("memory", "list", "--json"),
        "memory export": run("memory", "export"),
        "ask": run("ask", "what is happening?", "--json"),
        "ask, escalated": run("ask", "my hand is caught in the belt", "--json"),
        "memory reset": run("memory", "reset", "--yes", "--json"),
        "evaluate": run("evaluate", "run.toml", "--seeds", 1, "--memory", "layered", "--json", "--cases", "cases.csv"),
        "analyze": run("analyze", LOG, "--json"),
    }
    return (
        {f"simulate {kind}": fields([e for e in events if e["kind"] == kind]) for kind in {e["kind"] for e in events}}
        | {name: fields(list(map(json.loads, text.splitlines()))) for name, text in lines.items()}
        | {name: fields(json.loads(text)) for name, text in whole.items()}
        | {"evaluate --cases": set(Path("cases.csv").read_text("utf-8-sig").splitlines()[0].split(","))}
    )


def names():
    return {
        "settings": set(Settings.model_fields),
        "pages": {name for name, *_ in app.PAGES},
        "scenario keys": set(Scenario.model_fields)
        | {key for table in Scenario.model_json_schema()["$defs"].values() for key in table.get("properties", ())},
    }


def lost(released, offered):
    gone = {name: sorted(set(parts) - offered.get(name, set())) for name, parts in released.items()}
    return {name: parts for name, parts in gone.items() if parts}


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_flag_is_still_taken(release):
    assert lost(RELEASES[release]["flags"], flags()) == {}


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_json_field_is_still_printed_with_its_type(release, cli):
    assert lost(RELEASES[release]["json"], printed(cli)) == {}


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_setting_page_and_scenario_key_is_still_there(release):
    assert lost(RELEASES[release]["names"], names()) == {}
