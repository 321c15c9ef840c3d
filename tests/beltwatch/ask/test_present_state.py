"""A yes-or-no question about a state is answered with the present, whatever happened before."""

from contextlib import closing

import pytest

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.facts import StoredLine
from beltwatch.review.desk import ReviewDesk
from sim.commands import Acknowledge, Inject, LockOut, PressEStop, Repair, ResetEStop, RunCheck, Start, Stop, Unlock
from sim.events import Place
from tests.support.catalogue import CATALOGUE, built_in
from tests.support.lines import HandCranked

SAM = Actor("Sam")
JAM = Inject("jam", 0.7, Place.MIDDLE)
LOCKED_OUT = """has the line been locked out?; is it locked out; was it locked out?; did anyone lock out?
locked out yet?; has anybody isolated the conveyor
is the belt isolated?; has there been a lockout?; is the lock on?; have we locked off
has it been padlocked; can you confirm that it is locked out; is the line stopped and locked out?
did it get locked out; has the line been locked out today?; was it locked out today; is the power off"""
FIXED = """is the jam fixed?; has the jam been cleared?; was it repaired?; is the belt clear?; jam fixed?; is it sorted
did someone fix it; has the fault been resolved yet; is the jam gone?; has the problem been dealt with
did we clear the jam"""
OTHERS = """has it been approved?; did anyone approve it?; was the advice approved; has the jam advisory been approved?
has the line been restarted?; did it restart?; is it back up; is it running again?; has it been reset?; is it safe?
has it been made safe?; was the alarm acknowledged?; have the alarms been acked; did anyone acknowledge it?
has the e-stop been pressed?; has it been checked?; has the jam been verified?; have the repairs been done"""
NARROWER = """has Sam locked it out?; was the jam cleared today?; isn't it locked out?; did Sam fix the jam?
did Rui approve it?; was it locked out before the repair?; has the belt slip been fixed?
did Sam acknowledge the alarm"""


def listed(*lists):
    return [question.strip() for text in lists for question in text.replace("\n", ";").split(";")]


def replies(line, *lists):
    stored = StoredLine(line.store, CATALOGUE, "line-1", line.snapshot.view)
    asker = Asker(line.store, stored, Actor(""), Visit(), None)
    return {question: asker.answer(question).text.splitlines()[0] for question in listed(*lists)}


def not_beginning(opening, said):
    return {question: reply for question, reply in said.items() if not reply.startswith(opening)}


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
    assert not_beginning("Yes.", replies(line, FIXED)) == {}
    line.do(JAM)
    line.wait(60)
    line.do(Stop(), SAM)
    line.wait(5)
    locked = replies(line, LOCKED_OUT)
    assert not_beginning("No, not now. The line is not locked out. It was last unlocked on day 1", locked) == {}
    assert not_beginning("No. Incident 2, ", replies(line, FIXED)) == {}
    assert not_beginning("No", replies(line, OTHERS)) == {}
    facts = ("The line is not", "Incident 2", "Advisory", "There is no advisory for incident 2", "Not acknowledged")
    assert not_beginning(facts, replies(line, NARROWER)) == {}
    [ever] = replies(line, "has it ever been locked out?").values()
    assert (ever.startswith("Yes: there was 1 lock-out"), "The line is not locked out." in ever) == (True, True)
    line.do(LockOut(), SAM)
    line.wait(5)
    assert not_beginning("Yes. The line is locked out.", replies(line, LOCKED_OUT)) == {}
    assert not_beginning("I cannot tell.", replies(line, "is it safe?")) == {}


def test_a_stopped_line_is_not_called_fixed_though_no_alarm_has_come_yet(line):
    line.do(JAM)
    line.do(Stop(), SAM)
    line.wait(5)
    assert not_beginning("I cannot tell. No alarm is active, but", replies(line, FIXED)) == {}
