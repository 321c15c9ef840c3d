"""Memory that an earlier release stored is rewritten when the store opens."""

import json
import sqlite3
from contextlib import closing

import pytest

from agent import codec
from agent.memory.episodes import Episode, basis_of
from agent.memory.items import ItemKind, Owner
from beltwatch.store import Store
from tests.support.catalogue import CATALOGUE
from tests.support.stores import install_sample


@pytest.fixture(params=["format-0003", "format-0003-postgresql", "format-0008", "format-0008-postgresql"])
def store(request):
    if request.param.endswith("postgresql"):
        request.getfixturevalue("postgres_db")
    with Store(install_sample(request.param)) as opened:
        yield opened


def episodes(store):
    return [item for line in store.lines.names() for item in store.items.of_kind(Owner(line), ItemKind.EPISODE)]


@pytest.mark.parametrize("store", ["format-0003", "format-0003-postgresql"], indirect=True)
def test_a_list_of_codes_is_worded_as_sentences(store):
    texts = [item.text for item in episodes(store)]
    assert texts == [codec.load(Episode, item.body).describe(CATALOGUE) for item in episodes(store)]
    assert texts[-1].endswith("The motor current was high, then an eye stayed blocked.")


def test_each_episode_has_its_shape_and_no_field_that_the_agent_would_pass_over(store):
    for item in episodes(store):
        episode = codec.load(Episode, item.body)
        assert item.body.keys() <= codec.dump(episode).keys()
        assert item.body["shape"] == codec.dump(episode.shape)
    typed = codec.load(Episode, store.items.of_kind(Owner("typed"), ItemKind.EPISODE)[0].body)
    assert (typed.shape.terse(), typed.shape.running_s, typed.shape.alarms_only) == ("rise, blocked", 420, True)


@pytest.mark.parametrize("store", ["format-0003", "format-0008"], indirect=True)
def test_a_learned_normal_still_holds_for_its_nameplate(store):
    (normal,) = [item for item in store.items.of_kind(Owner("line-1"), ItemKind.FACT) if item.key == "normal_amps"]
    assert normal.body["basis"] == basis_of(store.history.events("line-1", None, ["nameplate"])[-1])


def changed_sample(*statements):
    path = install_sample("format-0003")
    with closing(sqlite3.connect(path)) as connection, connection:
        for statement in statements:
            connection.execute(statement)
    return path


def test_a_decision_that_memory_had_not_taken_in_is_added(cli):
    changed_sample(
        "UPDATE advisories SET status = 'rejected', true_cause = 'belt_slip' WHERE id = 5",
        "UPDATE advisories SET status = 'waiting', true_cause = NULL WHERE id = 4",
    )
    items = json.loads(cli("memory", "list", "--line", "typed", "--json").out)
    assert all(item["id"] for item in items)
    assert sorted(item["text"].partition(";")[0] for item in items if item["expires_t"] is None) == [
        "Incident 1, day 1 08:00, lasted 7 min: overload. A reviewer corrected it to overload",
        "Incident 3, day 3 08:00, lasted 7 min: belt slip. A reviewer corrected it to belt slip",
        "People have verified belt slip once.",
        "People have verified overload once.",
    ]


def test_a_decision_keeps_an_episode_that_was_due_to_expire():
    path = changed_sample(
        "UPDATE advisories SET status = 'approved' WHERE id = 5", "UPDATE lines SET t = 1e8 WHERE name = 'typed'"
    )
    with Store(path) as store:
        kept = store.items.page(Owner("typed"), 1e8, None, 0)
    assert {item.key for item in kept if item.kind is ItemKind.EPISODE} == {"1", "2", "3"}


def test_an_unknown_alarm_stays_in_the_shape():
    pattern = '[["other:roller_hot", "plant", 0, null], ["underspeed", "belt", 9, 0.5]]'
    path = changed_sample(f"UPDATE items SET body = json_set(body, '$.pattern', json('{pattern}')) WHERE id = 10")
    with Store(path) as store:
        assert store.items.get(10).text.endswith('The alarm "roller hot" came, then the belt ran slow.')


@pytest.mark.parametrize("body", ["{not json", "[]", "{}"])
def test_a_damaged_episode_does_not_keep_the_store_shut(body):
    path = changed_sample(f"UPDATE items SET body = '{body}' WHERE line = 'line-1' AND kind = 'episode'")
    with Store(path) as store:
        assert all("shape" in item.body for item in store.items.of_kind(Owner("typed"), ItemKind.EPISODE))
