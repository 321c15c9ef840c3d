"""Drills on a hand-cranked line, and the people in them."""

from agent import codec
from beltwatch.access.roles import Actor, Role
from beltwatch.training.controls import DoLockOutStep, StartDrill
from beltwatch.training.debrief import Debrief
from sim.commands import Acknowledge, LockOut, Repair, ResetEStop, Start, Stop, Unlock

OPERATOR = Actor("Operator One", frozenset({Role.OPERATOR}))
REVIEWER = Actor("Reviewer One", frozenset({Role.REVIEWER}))
INSTRUCTOR = Actor("Trainer One", frozenset({Role.TRAINER}))


def start_drill(line, name="reference-jam", **options):
    """Up to its first alarm."""
    line.do(StartDrill(line.snapshot.run, name, **{"seed": 1, **options}), INSTRUCTOR)
    while line.driver.script.drill.first_alarm_t is None:
        line.driver.pace(5)
    return line.snapshot


def operate(line, *commands):
    return [line.do(command, OPERATOR) for command in commands]


def mend(line, *kinds):
    """The whole sequence, with these repairs, up to the debrief if they were enough."""
    steps = map(DoLockOutStep, line.driver.catalogue.lock_out)
    operate(line, Acknowledge(), Stop(), *steps, LockOut(), *map(Repair, kinds))
    line.wait(10)
    operate(line, Unlock(), ResetEStop(), Start())
    return line.wait(30)


def last_debrief(line):
    line.driver.run.flush()
    return codec.load(Debrief, line.store.drills.rows(limit=1)[0].debrief)
