import json
import os
import re
from pathlib import Path

import pytest

from agent.memory.items import ItemCache, ItemKind, Owner
from beltwatch.store import Store
from tests.support.alarms import REFERENCE, json_lines


@pytest.fixture
def listed(cli):
    """One incident on line L, and a function that lists things as JSON."""
    assert cli("diagnose", REFERENCE, "--line", "L").code == 0
    return lambda *args: json.loads(cli(*args, "--json").out)


def test_an_advisory_outlives_its_incident_and_the_first_decision_wins(cli, listed):
    (advisory,) = listed("review", "list")
    assert (advisory["status"], advisory["cause"], advisory["incident_over"]) == ("waiting", "jam", True)
    decided = listed("review", "approve", advisory["id"], "--user", "first", "--reason", "Looks right")
    assert (decided["status"], decided["decided_by"], decided["reason"]) == ("approved", "first", "Looks right")
    late = cli("review", "reject", advisory["id"], "--user", "second", "--reason", "No")
    assert late.code == 2
    assert "already approved by first" in late.err


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["review", "reject", 1], "reason for rejecting is needed"),
        (["review", "reject", 1, "--cause", "gremlins"], "'gremlins' is no known cause"),
        (["review", "approve", 1, "--cause", "jam"], "--cause goes with"),
        (["review", "approve", 1, "--user", " "], "needs the name"),
        (["review", "approve", 1, "--line", "M"], "no advisory 1 on M"),
        (["review", "approve", 1, "--reason", "x" * 2001], "the limit is 2,000"),
        (["review", "approve", 10**30], "There is no advisory"),
        (["review", "approve"], "needs an advisory's ID"),
        (["review", "withdraw", 1, "--reason", "Oops"], "no decision to withdraw"),
        (["memory", "forget", 99], "no memory item 99"),
        (["memory", "forget", 1, "--line", "M"], "no memory item 1 on M"),
        (["memory", "correct", 1, "--to", "gremlins"], "no known cause"),
        (["memory", "reset", "--line", "L"], "Add --yes"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(cli, listed, args, cause):
    before = listed("review", "list"), listed("memory", "list", "--line", "L")
    ran = cli(*args)
    assert ran.code == 2
    assert cause in ran.err
    assert (listed("review", "list"), listed("memory", "list", "--line", "L")) == before


def test_a_decision_joins_its_episode_and_leaves_it_when_withdrawn(cli, listed):
    def texts():
        return " ".join(item["text"] for item in listed("memory", "list", "--line", "L"))

    cli("review", "reject", 1, "--cause", "overload")
    assert "reviewer corrected it to overload" in texts()
    assert listed("review", "withdraw", 1, "--reason", "Wrong incident")["status"] == "waiting"
    assert "overload" not in texts()


def test_every_item_has_a_purpose_an_owner_and_an_expiry_and_is_superseded_by_a_correction(cli, listed):
    (item,) = listed("memory", "list", "--line", "L")
    assert (item["owner"], item["source"], item["expires_t"] - item["t"]) == ("line L", "incident 1", 365 * 86_400)
    assert item["purpose"]
    cli("memory", "correct", item["id"], "--to", "belt_slip", "--user", "trainer")
    (episode,) = (each for each in listed("memory", "export", "--line", "L") if each["kind"] == "episode")
    assert (episode["body"]["named"], episode["source"]) == ("belt_slip", "corrected by trainer")
    assert [each["text"] for each in episode["superseded"]] == [item["text"]]
    cli("memory", "forget", episode["id"])
    assert listed("memory", "export", "--line", "L") == []
    assert cli("memory", "forget", item["id"]).code == 2  # the earlier version went too


def test_a_persons_items_are_theirs_alone(cli, listed):
    with Store(os.environ["BELTWATCH_DB"]) as store:
        cache = ItemCache(Owner(person="first"), [])
        cache.put(ItemKind.PREFERENCE, "length", "Keep answers short.", {"line": "line-1"}, "asked", 4e9)
        store.items.save_personal(cache)
    (item,) = listed("memory", "list", "--user", "first")
    assert listed("memory", "list", "--user", "second") == []
    assert "no memory item" in cli("memory", "forget", item["id"], "--user", "second").err
    cli("memory", "reset", "--line", "L", "--yes")
    assert listed("memory", "list", "--user", "first") == [item]
    cli("memory", "reset", "--user", "first", "--yes")
    assert listed("memory", "list", "--user", "first") == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("memory", ["layered", "summary", "vector"])
def test_every_listed_item_can_be_forgotten_in_turn(cli, listed, order, memory):
    for advisory in (1, 2, 3):
        cli("diagnose", REFERENCE, "--line", "L", "--memory", memory)
        cli("review", "reject", advisory, "--cause", "overload")
    for item in listed("memory", "list", "--line", "L")[::order]:
        assert cli("memory", "forget", item["id"]).code == 0
        assert item["id"] not in [each["id"] for each in listed("memory", "list", "--line", "L")]
    assert listed("memory", "list", "--line", "L") == []


def test_a_new_cause_is_named_once_known_afterwards_and_gone_when_withdrawn(cli):
    def play():
        verdict = json_lines(cli("diagnose", REFERENCE, "--line", "L", "--json").out)[-1]
        return verdict, json.loads(cli("review", "list", "--line", "L", "--json").out)[0]

    untaught, first = play()
    slip = cli("review", "reject", first["id"], "--cause", "Seized roller")
    assert slip.code == 2 and "--new-cause" in slip.err
    new = ("--cause", "Seized roller", "--new-cause", "--step", "Replace it.")
    assert json.loads(cli("review", "reject", first["id"], *new, "--json").out)["true_steps"] == ["Replace it."]
    taught, second = play()
    assert taught["cause"] == second["cause"] == "Seized roller" and "Replace it." in second["steps"]
    for question in ("why do you think so?", "what is the status?", "what should I do?"):
        assert re.search(
            r"Seized roller.*like incident 1, whose cause a person verified",
            cli("ask", "--line", "L", question).out,
            re.S,
        )
    assert "Replace it." in cli("ask", "--line", "L", "how do I fix a seized roller?").out
    assert cli("diagnose", REFERENCE, "--line", "other", "--json").out.count("roller") == 0
    assert cli("review", "withdraw", first["id"], "--reason", "It was a jam.").code == 0
    again, _ = play()
    assert again["candidates"] == untaught["candidates"]


def test_an_episode_is_corrected_to_a_new_cause_only_with_the_flag(cli):
    cli("diagnose", REFERENCE, "--line", "L")
    (episode,) = json.loads(cli("memory", "list", "--line", "L", "--json").out)
    assert cli("memory", "correct", episode["id"], "--to", "=1+1 <b>").code == 2
    assert cli("memory", "correct", episode["id"], "--to", "=1+1 <b>", "--new-cause").code == 0
    assert json_lines(cli("diagnose", REFERENCE, "--line", "L", "--json").out)[-1]["cause"] == "=1+1 <b>"
    assert cli("memory", "correct", episode["id"], "--to", "overload").code == 0  # by the same id again


def test_a_new_causes_name_does_not_outlive_a_reset(cli):
    cli("diagnose", REFERENCE, "--line", "L")
    first = json.loads(cli("review", "list", "--line", "L", "--json").out)[0]["id"]
    assert cli("review", "reject", first, "--cause", "gearbox", "--new-cause").code == 0
    cli("memory", "reset", "--line", "L", "--yes")
    cli("diagnose", REFERENCE, "--line", "L")
    assert "is no known cause" in cli("review", "reject", first + 1, "--cause", "gearbox").err


@pytest.mark.parametrize("command", ["review", "memory"])
def test_pages_of_a_list_make_up_the_whole_of_it(cli, db, listed, command):
    for _ in range(2):
        cli("diagnose", REFERENCE, "--line", "L")
    whole = listed(command, "list", "--line", "L")
    pages = [listed(command, "list", "--line", "L", "--limit", 2, "--offset", offset) for offset in (0, 2, 4)]
    assert (len(whole), pages) == (3, [whole[:2], whole[2:], []])
    assert listed(command, "list", "--line", "L", "--offset", 1) == whole[1:]
    assert cli(command, "list", "--limit", 0).code == 2
    assert "go with" in cli(command, {"review": "approve", "memory": "forget"}[command], 1, "--limit", 1).err


def test_a_long_table_has_each_item_whole_on_one_line(cli, listed, monkeypatch):
    monkeypatch.setattr("beltwatch.reports.terminal.MOST_FITTED_ROWS", 1)
    (item,) = listed("memory", "list", "--line", "L")
    title, _, row = cli("memory", "list", "--line", "L").out.splitlines()
    assert (title, row.split()) == ("Memory of line L", f"{item['id']} episode {item['text']} {item['source']}".split())


def test_a_page_past_the_end_does_not_say_that_the_list_is_empty(cli, db):
    cli("diagnose", REFERENCE, "--line", "L")
    assert "No more advisories." in cli("review", "list", "--offset", 99).out
    assert "without an ID" in cli("review", "list", 1, "--offset", 1).err


def test_ask_says_when_it_starts_a_store(cli):
    first, second = (cli("ask", "what is happening?", "--user", "u") for _ in range(2))
    assert (first.code, "There was no store at" in first.err, second.err) == (0, True, "")


def test_import_expands_a_pattern_that_the_shell_has_not(cli):
    for day in (1, 2):
        Path(f"day-{day}.csv").write_text(f"Time,Alarm\n2026-03-0{day} 08:00,Jam\n2026-03-0{day} 08:05,Overload\n")
    ran = cli("import", "day-*.csv", "--plant", "P", "--asset", "CV-1", "--json")
    assert [file["file"] for file in json.loads(ran.out)["files"]] == ["day-1.csv", "day-2.csv"]
    assert "absent-*.csv" in cli("import", "absent-*.csv", "--plant", "P").err


def test_an_advisory_that_is_asked_for_by_its_id_is_shown_even_if_it_was_superseded(cli, tmp_path):
    (tmp_path / "events.jsonl").write_text(cli("simulate", "reference-jam").out)
    cli("diagnose", tmp_path / "events.jsonl", "--line", "L")

    def statuses(*arguments):
        return [advisory["status"] for advisory in json.loads(cli("review", "list", *arguments, "--json").out)]

    assert statuses() == ["waiting"]
    assert statuses(1) == ["superseded"]
    assert statuses(1, "--status", "waiting") == []


def test_nothing_was_wrong_joins_the_episode_teaches_no_cause_and_can_be_withdrawn(cli, listed):
    def texts():
        return [item["text"] for item in listed("memory", "list", "--line", "L")]

    assert cli("review", "reject", 1, "--nothing-wrong", "--cause", "overload").code == 2
    decided = listed("review", "reject", 1, "--nothing-wrong")
    assert (decided["status"], decided["reason"], decided["true_cause"]) == (
        "rejected",
        "Nothing was wrong.",
        "harmless",
    )
    (episode,) = texts()
    assert "A reviewer found nothing wrong; the agent had said jam." in episode
    cli("review", "withdraw", 1, "--reason", "There was a parcel after all")
    assert "nothing" not in texts()[0]
