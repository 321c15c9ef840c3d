import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agent.agent import Agent
from beltwatch.files import write_files
from sim.headless import HeadlessRun

EVALUATE = ("evaluate", "jam", "--seeds", 1, "--memory", "none", "--jobs", 1)
LOG = "Time,Code,Text\n" + "".join(f"2026-03-02 08:{n:02}:00,A{n % 20},Zażółć gęślą jaźń\n" for n in range(60))


@pytest.fixture(autouse=True)
def inputs(own_settings):
    Path("alarms.txt").write_text("E-stop pressed\n")
    Path("log.csv").write_text(LOG, "utf-8")


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def run(*args, most_bytes=None, **options):
    resource = pytest.importorskip("resource")
    limit = most_bytes and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": limit} | options
    return subprocess.run([sys.executable, "-B", "-m", "beltwatch", *args], check=False, **options)


@pytest.mark.parametrize(
    "args",
    [
        (*EVALUATE, "--cases"),
        (*EVALUATE, "--report"),
        ("diagnose", "alarms.txt", "--prompts"),
        ("simulate", "jam", "--truth"),
    ],
)
def test_ctrl_c_leaves_the_old_file_and_nothing_else(cli, monkeypatch, args):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Agent, "steps", interrupt)
    monkeypatch.setattr(HeadlessRun, "batches", interrupt)
    Path("old").write_text("last week's")
    before = contents()
    assert cli(*args, "old").code == 130
    assert contents() == before


def test_a_full_disk_leaves_no_part_of_a_site_file():
    before = contents()
    assert run("site", "new", "mine.toml", most_bytes=500).returncode == 2
    assert contents() == before


def test_a_full_disk_leaves_the_whole_earlier_export(cli):
    cli("analyze", "log.csv", "--export", "out")
    before = contents("out")
    Path("log.csv").write_text(LOG.replace(",A", ",B"), "utf-8")
    assert run("analyze", "log.csv", "--export", "out", most_bytes=500).returncode == 2
    assert before and contents("out") == before


@pytest.mark.parametrize("flag", ["--html", "--export"])
def test_a_path_that_cannot_be_written_is_refused_before_the_work(cli, flag):
    ran = cli("report", "--plant", "No such plant", flag, "log.csv/inside")
    assert (ran.code, f"{flag}: cannot write" in ran.err) == (2, True)


def test_no_file_is_replaced_unless_all_can_be_written():
    Path("first").write_text("old")
    with pytest.raises(FileNotFoundError):
        write_files({Path("first"): b"new", Path("nowhere/second"): b"new"})
    assert Path("first").read_text() == "old"


def test_a_link_is_followed_and_the_file_keeps_its_permissions(cli):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    assert cli("diagnose", "alarms.txt", "--prompts", "link").code == 0
    assert Path("link").is_symlink() and json.loads(Path("real").read_text())["messages"]
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(cli):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(Path("pipe").read_text)
        cli("diagnose", "alarms.txt", "--prompts", "pipe")
    assert json.loads(read.result())["messages"] and Path("pipe").is_fifo()


def test_standard_output_can_be_named_also_when_it_leads_to_a_file():
    with Path("out").open("wb") as out:
        run("simulate", "reference-jam", "--truth", "/dev/stdout", stdout=out)
    first, *_, last = map(json.loads, Path("out").read_text().splitlines())
    assert "t" in first and last["kind"] == "jam"


def test_redirected_output_is_utf8_whatever_the_systems_code_page():
    ran = run("analyze", "log.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Zażółć" in ran.stdout.decode()
