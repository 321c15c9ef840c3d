"""A class on a server that really runs, and its trainees."""

from beltwatch.inputs.rosters import typed_roster
from beltwatch.live.controls import SetSpeed, SkipToAlarm
from beltwatch.training.drill import drill_of
from sim.commands import Acknowledge, LockOut, Repair, ResetEStop, Start, Stop, Unlock
from tests.support.drills import INSTRUCTOR
from tests.support.stores import eventually


def roster(server):
    return server.training_desk(INSTRUCTOR).roster()


def enrol(server, *names):
    """Their personal codes."""
    server.classroom.start(INSTRUCTOR)
    roster(server).add(typed_roster("\n".join(names)))
    return [server.store.people.named(name, trusted=True).code for name in names]


def records(server):
    return {each.person.name: each for each in server.training_desk(INSTRUCTOR).records()}


class Member:
    """Someone who has joined. Give them the new `server` after a restart."""

    def __init__(self, server, code, name="", browser=None):
        self.server = server
        self.held = server.gate.read(server.gate.sign_in(name, code, "127.0.0.1", browser or name or code[::-1]))

    @property
    def actor(self):
        return self.server.gate.actor(self.held)

    @property
    def line(self):
        return self.server.line(self.held.line)

    @property
    def viewed(self):
        return self.server.viewed(self.actor, self.held.line)

    @property
    def desk(self):
        return self.server.training_desk(self.actor, self.held.line)

    @property
    def drill(self):
        return drill_of(self.line.snapshot)

    @property
    def fault(self):
        return self.line.truth(INSTRUCTOR)[0].kind

    def do(self, *commands):
        return [self.viewed.submit(each) for each in commands]

    def begin(self):
        """The next drill of the assessment, up to its first alarm."""
        self.desk.begin_next(self.line.snapshot.run)
        self.wait_for_alarm()

    def wait_for_alarm(self):
        if self.drill.first_alarm_t is None:
            self.line.submit(INSTRUCTOR, SkipToAlarm(self.line.snapshot.view.t))

    def mend(self, *wrong_first):
        self.do(
            Acknowledge(), Stop(), LockOut(), *map(Repair, (*wrong_first, self.fault)), Unlock(), ResetEStop(), Start()
        )
        self.line.submit(INSTRUCTOR, SetSpeed(60))
        eventually(lambda: self.drill.over)
