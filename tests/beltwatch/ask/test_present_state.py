"""A question about a state is answered with the present, in full, whatever happened before."""

import re
from contextlib import closing
from dataclasses import replace

import pytest

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.line import StoredLine
from beltwatch.review.desk import ReviewDesk
from sim.commands import Acknowledge, Inject, LockOut, PressEStop, Repair, ResetEStop, RunCheck, Start, Stop, Unlock
from sim.events import Place, RunState
from sim.views import Wait
from tests.support.catalogue import CATALOGUE, built_in
from tests.support.lines import HandCranked

SAM = Actor("Sam")
JAM = Inject("jam", 0.7, Place.MIDDLE)
LOCKED_OUT = """has the line been locked out?; is it locked out; was it locked out?; did anyone lock out?
locked out yet?; has anybody isolated the conveyor; is the belt isolated?; has there been a lockout?; is the lock on?
have we locked off; has it been padlocked; is the line stopped and locked out?; did it get locked out; is the power off
has the line been locked out today?; has Sam locked it out?; isn't it locked out?; has it ever been locked out?"""
FIXED = """is the jam fixed?; has the jam been cleared?; was it repaired?; is the belt clear?; jam fixed?; is it sorted
did someone fix it; has the fault been resolved yet; has the problem been dealt with; did we clear the jam
was the jam cleared today?; did Sam fix the jam?; has the belt slip been fixed?"""
APPROVED = "has it been approved?; did anyone approve it?; was the advice approved; did Rui approve it?"
RESTARTED = "has the line been restarted?; did it restart?; is it back up; is it running again?"
ACKNOWLEDGED = "was the alarm acknowledged?; have the alarms been acked; did anyone acknowledge it?"


def listed(*lists):
    return [question.strip() for text in lists for question in text.replace("\n", ";").split(";")]


def replies(line, *lists, **changes):
    stored = StoredLine(line.store, CATALOGUE, "line-1", replace(line.snapshot.view, **changes))
    asker = Asker(line.store, stored, Actor(""), Visit(), None)
    return {question: asker.answer(question).text.splitlines()[0] for question in listed(*lists)}


def not_beginning(opening, said):
    return {question: reply for question, reply in said.items() if not re.match(opening, reply)}


@pytest.fixture
def line(store):
    """A line that has had one jam, with every step from the acknowledgement to the restart."""
    with closing(HandCranked(db=store.database.name)) as line:
        line.wait(120)
        line.do(JAM)
        line.wait(120)
        ReviewDesk(line.store, built_in).approve(Actor("Rui"), line.store.advisories.latest("line-1").id)
        for command in (PressEStop(), Acknowledge(), LockOut(), RunCheck(CATALOGUE.causes["jam"].check)):
            line.do(command, SAM)
        line.wait(120)
        for command in (Repair("jam"), Unlock(), ResetEStop(), Start()):
            line.do(command, SAM)
        line.wait(900)
        yield line


def test_an_earlier_lock_out_and_repair_do_not_answer_for_a_new_jam(line):
    assert not_beginning("The line is running with no active alarm, and has had none", replies(line, FIXED)) == {}
    line.do(JAM)
    line.wait(120)
    line.do(Stop(), SAM)
    line.wait(5)
    assert not_beginning(r"The line is not locked out\.", replies(line, LOCKED_OUT)) == {}
    assert "It was last unlocked on day 1" in replies(line, "has the line been locked out?").popitem()[1]
    assert not_beginning("The present fault is not fixed", replies(line, FIXED)) == {}
    assert not_beginning(r"\d advisor(y is|ies are) waiting for a reviewer", replies(line, APPROVED)) == {}
    assert replies(line, "has it been approved?").popitem()[1].endswith("ago and is not approved yet.")
    assert not_beginning(r"The line is stopped\.", replies(line, RESTARTED)) == {}
    assert not_beginning(r"\d (alarm is|alarms are) waiting to be acknowledged", replies(line, ACKNOWLEDGED)) == {}
    line.do(LockOut(), SAM)
    line.wait(5)
    assert not_beginning(r"The line is locked out\.", replies(line, LOCKED_OUT)) == {}


def test_a_stopped_line_is_not_called_fixed_though_no_alarm_has_come_yet(line):
    line.do(JAM)
    line.do(Stop(), SAM)
    line.wait(5)
    assert not_beginning("I cannot tell whether it is fixed", replies(line, FIXED)) == {}


@pytest.mark.parametrize("wait", list(Wait))
def test_a_waiting_line_is_called_neither_faulty_nor_safe(line, wait):
    said = replies(line, "is it stopped?; can I restart?; is it safe?", wait=wait, state=RunState.STOPPED)
    assert said["is it stopped?"].startswith("The line is waiting, which is no fault: it ")
    assert said["can I restart?"] == said["is it stopped?"]
    assert said["is it safe?"].startswith("The line is not locked out. It is only waiting, and can start by itself.")
