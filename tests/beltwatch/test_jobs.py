import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from beltwatch.errors import BeltwatchError
from beltwatch.jobs import Cancelled, Job, processes, run_all, threads
from tests.support.stores import eventually


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = set(psutil.Process().children())
    yield
    eventually(lambda: set(psutil.Process().children()) <= before)


@pytest.mark.parametrize(("kind", "count"), [(threads, 1), (threads, 3), (processes, 2)])
def test_results_come_in_the_order_of_the_items_on_any_workers(kind, count):
    reports = []
    roots = run_all(math.isqrt, [81, 1, 49, 4, 25], kind(count), "Roots", lambda *report: reports.append(report))
    assert roots == [9, 1, 7, 2, 5]
    assert reports[0] == ("Roots", 0) and reports == sorted(reports)


def test_what_a_worker_prints_does_not_spoil_its_answers():
    assert run_all(print, ["a", "b"], processes(1), "") == [None, None]


@pytest.mark.parametrize(("function", "reason"), [(math.sqrt, "failed with ValueError"), (os._exit, "ended early")])
def test_a_worker_that_fails_or_dies_gives_the_reason(function, reason):
    with pytest.raises(BeltwatchError, match=reason):
        run_all(function, [-1], processes(1), "")


def test_cancelling_a_job_kills_the_workers_in_the_middle_of_their_calls():
    job = Job(run_all, time.sleep, [600] * 4, processes(2), "Sleeping", in_thread=True)
    eventually(lambda: job.progress[0] == "Sleeping")
    job.cancel()
    with pytest.raises(Cancelled):
        job.result()


def test_a_cancelled_job_begins_no_further_call():
    begun, may_end = [], threading.Event()

    def call(number):
        begun.append(number)
        may_end.wait()

    job = Job(run_all, call, range(5), threads(1), "", in_thread=True)
    eventually(lambda: begun)
    job.cancel()
    may_end.set()
    eventually(lambda: "job" not in {thread.name for thread in threading.enumerate()})
    assert begun == [0]


def test_a_worker_ends_when_its_parent_is_killed():
    call = "import pathlib, time; pathlib.Path('begun').touch(); time.sleep(600)"
    script = f"from beltwatch.jobs import *; run_all(exec, [{call!r}], processes(1), '')"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        eventually(Path("begun").exists)
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
