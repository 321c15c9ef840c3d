import csv
import json
from pathlib import Path

import pytest

from sim.scenario import load_scenario
from tests.support.model_server import MODEL, error, model_server  # noqa: F401

SMALL = ("evaluate", "reference-jam", "lookalike-blockage", "--seeds", "1-2", "--memory", "none", "layered", "--json")
ONE = ("evaluate", "lookalike-blockage", "--seeds", "1", "--memory", "layered", "--json")
FIXED_FIELDS = {
    *("memory", "cases", "top1", "top3", "right_confirmed", "wrong_confirmed", "false_incidents"),
    *("median_seconds_to_cause", "calibration_error", "tokens", "max_prompt_tokens"),
}


def test_each_strategy_gets_a_score_and_each_case_a_row(cli):
    ran = cli(*SMALL, "--jobs", 1, "--cases", "cases.csv")
    none, layered = json.loads(ran.out)
    assert (ran.code, ran.err, none["memory"], layered["memory"]) == (0, "", "none", "layered")
    assert layered.keys() >= FIXED_FIELDS
    assert (layered["cases"], layered["top1"], layered["without_checks"]["checks"]) == (4, 1, 0)
    rows = list(csv.DictReader(Path("cases.csv").read_text("utf-8-sig").splitlines()))
    right = [row["top1"] == "True" for row in rows if (row["memory"], row["checks"]) == ("none", "False")]
    assert (len(rows), sum(right) / 4) == (16, none["without_checks"]["top1"])


def test_processes_and_a_dask_cluster_give_the_same_results(cli):
    distributed = pytest.importorskip("distributed")
    alone = cli(*SMALL, "--jobs", 1).out
    assert json.loads(alone)
    assert cli(*SMALL, "--jobs", 2).out == alone
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        assert cli(*SMALL, "--scheduler", cluster.scheduler_address).out == alone


def test_a_folder_with_no_fault_prints_a_table_with_no_shares(cli):
    Path("mine").mkdir()
    Path("mine/quiet.toml").write_text("duration_s = 60")
    Path("mine/notes.txt").write_text("not a scenario")
    ran = cli("evaluate", "mine", "--jobs", 1)
    assert "0 cases from 1 scenario, seeds 1-2" in " ".join(ran.out.split())
    assert "not on a plant" in ran.out
    assert {score["top1"] for score in json.loads(cli("evaluate", "mine", "--jobs", 1, "--json").out)} == {None}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--seeds", "5-1"], "rising range"),
        (["--seeds", "1-5000"], "the limit is 1,000"),
        (["--memory", "elephant"], "no memory strategy 'elephant'"),
        (["--jobs", "0"], "--jobs must be from 1"),
        (["--jobs", "2", "--scheduler", "tcp://127.0.0.1:1"], "not both"),
        (["--scheduler", "nonsense://127.0.0.1"], "no Dask scheduler answers"),
        (["--drop", "2"], "under 1"),
        (["--cases", "nowhere/cases.csv"], "--cases: cannot write"),
        (["--cases", "mine.toml"], "looks like a scenario"),
        (["no-such"], "no such file or built-in scenario"),
        (["random/gremlins"], "random/jam, "),
        (["empty"], "holds no .toml"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, args, message):
    Path("empty").mkdir()
    Path("mine.toml").write_text(load_scenario("jam").to_toml())
    ran = cli("evaluate", *args)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_a_model_is_priced_first_and_scored_on_its_own_answers(cli, model_server):  # noqa: F811
    ran = cli(*ONE, "--model", MODEL)
    (score,) = json.loads(ran.out)
    assert ran.err.startswith(f"Estimate for {MODEL}: about ")
    assert (score["reasoner"], score["fallbacks"], score["tokens_estimated"]) == (MODEL, 0, False)
    assert score["confusion"] == {"downstream_blockage": {"unknown": 1}}


def test_a_run_that_would_pass_the_daily_cap_calls_nothing(cli, model_server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("BELTWATCH_DAILY_TOKENS", "2000")
    ran = cli(*ONE, "--model", MODEL)
    assert (ran.code, model_server.requests) == (2, [])
    assert "daily cap of 2,000" in ran.err


def test_the_built_in_reasoners_answers_are_not_passed_off_as_the_models(cli, model_server):  # noqa: F811
    model_server.default = lambda _: error(401)
    ran = cli(*ONE, "--model", MODEL)
    assert json.loads(ran.out)[0]["fallbacks"] > 0
    assert "not the model's scores" in ran.err
