"""What a live line does with time and with commands. It has no thread of its own: `LiveLine` gives it one."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from math import floor
from typing import ClassVar

from pydantic.alias_generators import to_snake

from agent import codec
from agent.client import ModelClient
from agent.memory.settings import MemorySettings
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.errors import BadInput
from beltwatch.live.agent_worker import AgentWorker
from beltwatch.live.line_agent import LineAgent
from beltwatch.live.memory_sync import MemorySync
from beltwatch.live.run import Origin, Run
from beltwatch.live.snapshot import Snapshot
from beltwatch.models import connect
from beltwatch.review.sites import line_catalogue
from beltwatch.settings import Settings
from beltwatch.site import Site
from beltwatch.store.holds import Hold
from sim.commands import Command, Inject, LockOut, PressEStop, RemoveFault, Stop
from sim.events import Alarm, Event, RunState, State, clock
from sim.scenario import Scenario
from sim.spec import LineSpec

FIRST_SHIFT_S = 8 * 3600.0  # a new line's clock starts at 08:00
TRAFFIC: dict[str, dict[str, object]] = {
    "steady": {"traffic": "steady"},
    "hub": {"traffic": "hub", "warm_up": 0.04, "mains_drift": 0.015},
}
MAX_SEED = 2**31
THE_SERVER = Actor("the server", frozenset({Role.TRAINER}))


def checked_seed(seed: int | None) -> int:
    """None is any."""
    if seed is not None and not 0 <= seed < MAX_SEED:
        raise BadInput(f"The seed must be 0 to {MAX_SEED - 1:,}.")
    return secrets.randbelow(MAX_SEED) if seed is None else seed


class Control(ABC):
    """Something that a person can do to a live line, beyond the conveyor's own commands."""

    action: ClassVar[Action] = Action.TRAIN

    @abstractmethod
    def apply(self, driver: "Driver", actor: Actor) -> str:
        """Returns what to tell them."""


class Script:
    """Follows one run and may steer it, as a demo or a drill does. This one lets the run go its own way."""

    def __init__(self, driver: "Driver") -> None:
        self.driver = driver

    def view(self) -> object:
        """What anyone on the line may know of it."""

    def pace(self, until_s: float) -> None:
        self.driver.advance_to(until_s)

    def watch(self, events: Sequence[Event]) -> None:
        """Comes each time that the line has moved on."""

    def vet(self, role: Role, command: Command | Control) -> None:
        """Comes before each command, and may refuse it."""

    def obeyed(self, actor: Actor, role: Role, command: Command | Control) -> None:
        """Comes once a command has been carried out and is on record."""

    def give_way(self, to: str) -> None:
        """Raises `BadInput` if it must not be cut short in order `to` do that."""

    def skipped(self, from_t: float, to_t: float) -> None:
        """The trainer has skipped this stretch."""

    def rewound(self, t: float, events: Sequence[Event]) -> None:
        """The line has gone back to `t`, and these are its events so far."""

    def leave(self) -> None:
        """The run is ending."""

    def close(self) -> None:
        """The line is being shut down."""
        self.leave()


class Driver:
    def __init__(self, hold: Hold, site: Site, settings: Settings) -> None:
        self.hold, self.store, self.name = hold, hold.store, hold.line
        self.site, self._settings = site, settings
        self.catalogue = catalogue = line_catalogue(self.store, self.name, site)
        self.paused, self.speed, self.script = False, 1.0, Script(self)
        self._plain = site.base  # a run with no scenario
        self.memory, self.client = settings.memory_for(catalogue), self.connect(settings.model)
        self.plugins, record = settings.plugins, self.store.lines.get(self.name)
        sync = MemorySync(hold, catalogue, self.memory, self.client, live=True, plugins=self.plugins)
        origin = Origin(self._plain, checked_seed(None), floor(record.t) + 1.0 if record.run else FIRST_SHIFT_S)
        number = self._store_run(origin)
        self.worker = AgentWorker(LineAgent(sync, number, origin.t))
        self.run = Run(hold, number, origin, self.worker)
        self.advance_to(origin.t)
        if self.name not in self.store.drills.under_way():  # a drill is replayed, and so brings back its own state
            self.keep_last_stop()
        self.lost_model = self._report_lost_model()

    def _report_lost_model(self) -> str | None:
        """A notice if a restart has undone a trainer's choice of model. It is not resumed: it may cost money."""
        choices = [
            command for command in self.store.history.commands(self.name, name="set_model") if not command.refused
        ]
        model = self._settings.model
        if not choices or choices[-1].actor == THE_SERVER.name or choices[-1].body.get("model") == model:
            return None
        chosen = choices[-1].body.get("model") or "the built-in reasoner"
        notice = f"The choice of {chosen} was lost in the restart, so {model or 'the built-in reasoner'} answers now."
        self.run.record(THE_SERVER, Role.TRAINER, "set_model", {"model": model}, notice)  # so that it is said once
        return notice

    def keep_last_stop(self) -> None:
        """Stop this new run as the last one ended: stopped, at its E-stop or locked out. A belt never starts itself."""
        earlier = [run for run in self.store.lines.runs(self.name) if run.scenario and run.run < self.run.number]
        if not earlier:
            return
        history, last = self.store.history, earlier[0].run
        states = [event.state for event in history.events(self.name, last, [State.kind]) if isinstance(event, State)]
        if not states or states[-1] in (RunState.STARTING, RunState.RUNNING):
            return
        obeyed = [command.name for command in history.commands(self.name, last) if not command.refused]
        locking = [name for name in obeyed if name in ("lock_out", "unlock")]
        is_latched = states[-1] is RunState.EMERGENCY_STOP
        self.carry_out(THE_SERVER, PressEStop() if is_latched else Stop())
        kept = "at its E-stop" if is_latched else "stopped"
        if locking and locking[-1] == "lock_out":
            self.carry_out(THE_SERVER, LockOut())
            kept += " and locked out"
        began = f"A new run began at {clock(self.run.origin.t)}, with no fault, after a restart."
        self.run.notice = f"{began} The line came back as it was left: {kept}."

    def pace(self, wall_s: float) -> None:
        if not self.paused:
            self.script.pace(self.run.t + wall_s * self.speed)

    def advance_to(self, t: float) -> list[Event]:
        events = self.run.advance(t)
        self.script.watch(events)
        return events

    def advance_to_alarm(self, until_s: float) -> bool:
        """Stop within a second of the next alarm, if one comes by then."""
        while self.run.t < until_s:
            events = self.advance_to(min(until_s, floor(self.run.t) + 1.0))
            if any(isinstance(event, Alarm) and event.active for event in events):
                return True
        return False

    def carry_out(self, actor: Actor, command: Command | Control) -> str:
        """The one way in for every command. Raises `NotAllowed`, `BadInput` or `Refused`."""
        if isinstance(command, Control):
            role = permit(actor, command.action, self.name)
            self.script.vet(role, command)
            message = command.apply(self, actor)
            self.run.record(actor, role, to_snake(type(command).__name__), codec.dump(command), message)
            self.script.obeyed(actor, role, command)
            return message
        role = permit(actor, Action.TRAIN if isinstance(command, Inject | RemoveFault) else Action.OPERATE, self.name)
        message = self.run.apply(actor, role, command, self.script.vet)
        self.script.obeyed(actor, role, command)
        self.advance_to(self.run.t)
        return message

    def new_run(self, scenario: Scenario | None = None, seed: int | None = None) -> None:
        """On the same clock and with the same memory."""
        origin = Origin(scenario or self._plain, checked_seed(seed), floor(self.run.t) + 1.0)
        self.end_script()
        self.lost_model = None
        self.run.journal.flush()
        number = self._store_run(origin)
        self.worker.put(lambda agent: agent.begin_run(number, origin.t))
        self.run, self.paused = Run(self.hold, number, origin, self.worker), False
        self.advance_to(origin.t)

    def use_traffic(self, traffic: str) -> None:
        base = self.site.base
        try:
            line = base.line if traffic == base.line.traffic else LineSpec(**base.line.under(TRAFFIC[traffic]))
        except ValueError as error:
            raise BadInput(f"This site's line cannot carry {traffic} traffic.") from error
        self._plain = base.model_copy(update={"line": line})
        self.new_run()

    def memory_under(self, site: Site) -> MemorySettings:
        """A budget that nobody has changed follows the site. Raises `BadInput` if the site would not fit in it."""
        usual, then = (self._settings.memory_for(each).budget_tokens for each in (self.catalogue, site.catalogue))
        memory = replace(self.memory, budget_tokens=then) if self.memory.budget_tokens == usual else self.memory
        self.plugins.check_room(site.catalogue, memory)
        return memory

    def use_site(self, site: Site) -> None:
        self.memory = self.memory_under(site)
        self.end_script()
        self.site, self._plain = site, site.base
        self.catalogue = catalogue = line_catalogue(self.store, self.name, site)
        self.worker.put(lambda each: each.use_catalogue(catalogue))
        self.configure_agent()
        self.new_run()

    def end_script(self) -> None:
        self.script.leave()
        self.script = Script(self)

    def connect(self, model: str | None) -> ModelClient | None:
        return connect(self._settings, model, self.store.ledger.spent_today) if model else None

    def hang_up(self) -> None:
        """The built-in reasoner answers in place of the model, also for a call that is under way."""
        if self.client:
            self.client.hang_up()

    def configure_agent(self) -> None:
        settings, client = self.memory, self.client
        self.worker.put(lambda each: each.agent.configure(settings, client))

    def snapshot(self, problem: str | None) -> Snapshot:
        worked = self.worker.agent
        agent = replace(worked.view, memory=self.memory, behind_s=self.worker.behind_s)
        if self.client:
            status = self.client.status
            agent = replace(agent, model=self.client.name, model_ok=status.ok, model_status=status.text)
        return Snapshot(
            line=self.name,
            run=self.run.number,
            paused=self.paused,
            speed=self.speed,
            view=self.run.conveyor.view(),
            traffic=self.run.origin.scenario.line.traffic,
            signals=self.run.signals,
            agent=agent,
            script=self.script.view(),
            start_t=self.run.origin.t,
            trend=self.run.trend.signals(),
            done_in_stop=self.run.done_in_stop,
            check_result=self.run.check_result(agent.incident_start_t),
            notice=" ".join(filter(None, (self.run.notice, self.lost_model))) or None,
            problem=problem or worked.problem or self.run.journal.lost or worked.journal.lost,
        )

    def _store_run(self, origin: Origin) -> int:
        with self.hold.write() as writer:
            return writer.begin_run(origin.t, origin.scenario.model_dump(mode="json"), origin.seed, self.site.text)
