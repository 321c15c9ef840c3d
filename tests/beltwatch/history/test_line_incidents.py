from contextlib import closing

import pytest

from beltwatch.access.roles import Actor
from beltwatch.history.line import LineIncidents
from beltwatch.history.record import VerifiedBy, incident_at, total_downtime_s
from beltwatch.live.controls import NewRun
from beltwatch.review import memory
from beltwatch.review.desk import ReviewDesk
from sim.commands import Inject, LockOut, PressEStop, Repair, ResetEStop, Start, Unlock
from sim.events import Place
from tests.support.catalogue import CATALOGUE, built_in
from tests.support.lines import TRAINER, HandCranked

SAM, RUI = Actor("Sam"), Actor("Rui")


@pytest.fixture
def line():
    with closing(HandCranked()) as line:
        yield line


def incidents(line, **which):
    return LineIncidents(line.store, CATALOGUE, "line-1", **which)


def jam_and_stop(line):
    line.wait(240)
    line.do(Inject("jam", 0.7, Place.MIDDLE))
    line.wait(100)
    line.do(PressEStop(), SAM)
    line.wait(120)


def mend(line):
    for command in (LockOut(), Repair("jam"), Unlock(), ResetEStop(), Start()):
        line.do(command, SAM)
    line.wait(60)


def test_the_open_incident_is_a_record_and_a_decision_verifies_it(line):
    jam_and_stop(line)
    (record,) = incidents(line).all
    assert (record.is_open, record.cause, record.verified) == (True, "jam", None)
    assert record.downtime_s == pytest.approx(120, abs=6)
    assert record.observations and record.alarms and record.title(CATALOGUE).startswith("perhaps")

    advisory = line.store.advisories.latest("line-1").id
    ReviewDesk(line.store, built_in).reject(RUI, advisory, "It slipped", "belt_slip")
    (record,) = incidents(line).all
    assert (record.cause, record.diagnosis.suspected) == ("belt_slip", "jam")
    assert (record.verified.how, record.verified.who) == (VerifiedBy.REVIEW, "Rui")


def test_a_repaired_incident_lasts_until_the_restart_and_names_who_mended_it(line):
    jam_and_stop(line)
    mend(line)
    (listed,) = incidents(line).all
    assert (listed.is_open, listed.verified.how, listed.verified.who) == (False, VerifiedBy.REPAIR, "Sam")
    assert listed.downtime_s == pytest.approx(120, abs=6)
    assert listed.stops == tuple(stop[:2] for stop in incidents(line).stops)
    assert listed.end_t >= listed.stops[-1][1]
    assert incident_at([listed], listed.end_t + 30, slack_s=60) is listed
    assert incident_at([listed], listed.start_t - 30) is None


def test_a_run_has_its_own_incidents_even_when_memory_has_forgotten_them(line):
    jam_and_stop(line)
    mend(line)
    first_run = line.snapshot.run
    line.do(NewRun(first_run, seed=5))
    jam_and_stop(line)
    assert [record.number for record in incidents(line).all] == [1, 2]
    assert total_downtime_s(incidents(line).all) == pytest.approx(240, abs=12)
    assert incidents(line).get(1).observations

    memory.reset(line.store, TRAINER, "line-1")
    assert incidents(line).all == []
    assert [(record.number, record.cause) for record in incidents(line, run=first_run).all] == [(1, "jam")]
