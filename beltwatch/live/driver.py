"""What a live line does with time and with commands. It has no thread of its own: `LiveLine` gives it one."""

from collections.abc import Callable
from dataclasses import replace
from math import floor
from typing import Any

from pydantic.alias_generators import to_snake

from agent import codec
from agent.catalogue import Catalogue
from agent.client import ModelClient
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.errors import BadInput
from beltwatch.live import controls, demo
from beltwatch.live.agent_worker import AgentWorker
from beltwatch.live.controls import MAX_SPEED, Control, checked_seed
from beltwatch.live.rewinder import Rewinder
from beltwatch.live.run import Origin, Run
from beltwatch.live.snapshot import DemoStep, Snapshot
from beltwatch.models import connect
from beltwatch.settings import Settings
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from beltwatch.training.drill_runner import DrillRunner
from sim.commands import Command, Inject, PressEStop, RemoveFault
from sim.events import Alarm, Event
from sim.scenario import Scenario, load_scenario, scenario_names

FIRST_SHIFT_S = 8 * 3600.0  # a new line's clock starts at 08:00
PLAIN_LINE = Scenario(duration_s=8 * 3600)


def action_of(command: Command | Control) -> Action:
    if isinstance(command, controls.FinishDemo | controls.NameCause):
        return Action.OPERATE
    return Action.TRAIN if isinstance(command, Inject | RemoveFault | Control) else Action.OPERATE


class Driver:
    def __init__(self, store: Store, catalogue: Catalogue, name: str, settings: Settings, trainee: str = "") -> None:
        self._store, self.name, self._settings, self.trainee = store, name, settings, trainee
        self.catalogue = catalogue
        self.paused, self.speed = False, 1.0
        self.memory = settings.memory_settings
        self.client = self._connect(settings.model)
        self._demo: demo.Demo | None = None
        record = store.lines.get(name)
        origin = Origin(PLAIN_LINE, checked_seed(None), floor(record.t) + 1.0 if record.run else FIRST_SHIFT_S)
        key = self._store_run(origin)
        self.coach, self.travel = DrillRunner(self, store), Rewinder(self, store)
        self.worker = AgentWorker(store, catalogue, key, origin.t, self.memory, self.client)
        self.run = Run(store, key, origin, self.worker)
        self._advance_to(origin.t)

    def pace(self, wall_s: float) -> None:
        if self.paused:
            return
        until_s = self.run.t + wall_s * self.speed
        if self.coach.awaits_alarm:
            self.advance_to_alarm(until_s)
            return
        self._advance_to(min(until_s, self._demo.due_t) if self._demo else until_s)
        if self._demo and self.run.t >= self._demo.estop_t:
            self.carry_out(self._demo.actor, PressEStop())
        elif self._demo and self.run.t >= self._demo.pause_t:
            self._demo.pause()
            self.paused = True

    def advance_to_alarm(self, until_s: float) -> bool:
        """Stop within a second of the next alarm, if one comes by then."""
        while self.run.t < until_s:
            events = self._advance_to(min(until_s, floor(self.run.t) + 1.0))
            if any(isinstance(event, Alarm) and event.active for event in events):
                return True
        return False

    def carry_out(self, actor: Actor, command: Command | Control) -> str:
        """The one way in for every command. Raises `NotAllowed`, `BadInput` or `Refused`."""
        role = permit(actor, action_of(command), self.name)
        if isinstance(command, Control):
            message = self._handler(command)(actor, command)
            self.run.record(actor, role, to_snake(type(command).__name__), codec.dump(command), message)
        else:
            message = self._command(actor, role, command)
        return message

    def new_run(self, scenario: Scenario = PLAIN_LINE, seed: int | None = None) -> None:
        """On the same clock and with the same memory."""
        origin = Origin(scenario, checked_seed(seed), floor(self.run.t) + 1.0)
        self.coach.leave()
        self.run.journal.flush()
        key = self._store_run(origin)
        self.worker.begin_run(key, origin.t)
        self.run = Run(self._store, key, origin, self.worker)
        self.end_demo()
        self.paused = False
        self._advance_to(origin.t)

    def end_demo(self) -> None:
        if self._demo and not self._demo.finished:
            self.speed = self._demo.speed_before
        self._demo = None

    def snapshot(self, problem: str | None) -> Snapshot:
        agent, view = replace(self.worker.view, memory=self.memory), self.run.conveyor.view()
        if self.client:
            status = self.client.status
            agent = replace(agent, model=self.client.name, model_ok=status.ok, model_status=status.text)
        return Snapshot(
            line=self.name,
            run=self.run.key.run,
            paused=self.paused,
            speed=self.speed,
            view=view,
            signals=self.run.signals,
            agent=agent,
            demo=self._demo.view if self._demo else None,
            drill=self.coach.view(view),
            start_t=self.run.origin.t,
            problem=problem or self.worker.problem,
        )

    def _handler(self, control: Control) -> Callable[[Actor, Any], str]:
        handlers: dict[type[Control], Callable[[Actor, Any], str]] = {
            controls.SetPaused: self._set_paused,
            controls.SetSpeed: self._set_speed,
            controls.SetMemory: self._set_memory,
            controls.SetModel: self._set_model,
            controls.NewRun: self._new_run,
            controls.RunDemo: self._run_demo,
            controls.FinishDemo: self._finish_demo,
            controls.StartDrill: self.coach.start,
            controls.NameCause: self.coach.name_cause,
            controls.GiveHint: self.coach.give_hint,
            controls.PlantAdvisory: self.coach.plant,
            controls.EndDrill: self.coach.end,
            controls.SkipToAlarm: self.travel.skip,
            controls.Rewind: self.travel.rewind,
        }
        return handlers[type(control)]

    def _command(self, actor: Actor, role: Role, command: Command) -> str:
        self.coach.vet(command)
        message = self.run.apply(actor, role, command)
        self._advance_to(self.run.t)
        if isinstance(command, Inject | RemoveFault) and self._demo and self._demo.view.step is not DemoStep.PAUSED:
            self.end_demo()  # the trainer has taken over
        return message

    def _advance_to(self, t: float) -> list[Event]:
        events = self.run.advance(t)
        self.coach.watch(events)
        if self._demo and not self._demo.finished:
            self._demo.watch(events)
            if self._demo.finished:
                self.paused, self.speed = False, self._demo.speed_before
        return events

    def _store_run(self, origin: Origin) -> RunKey:
        return self._store.lines.begin_run(self.name, origin.t, origin.scenario.model_dump(mode="json"), origin.seed)

    def _connect(self, model: str | None) -> ModelClient | None:
        return connect(self._settings, model, self._store.ledger.spent_today) if model else None

    def _set_paused(self, _: Actor, control: controls.SetPaused) -> str:
        self.paused = control.paused
        return "Paused." if self.paused else "Running."

    def _set_speed(self, _: Actor, control: controls.SetSpeed) -> str:
        if not 1 <= control.speed <= MAX_SPEED:
            raise BadInput(f"The speed must be 1 to {MAX_SPEED}, not {control.speed:g}.")
        self.speed = control.speed
        return f"Speed x{self.speed:g}."

    def _set_memory(self, _: Actor, control: controls.SetMemory) -> str:
        self.memory = control.settings
        self.worker.configure(self.memory, self.client)
        return f"Memory: {self.memory.strategy}."

    def _set_model(self, _: Actor, control: controls.SetModel) -> str:
        if control.model != (self.client.name if self.client else None):
            self.client = self._connect(control.model)
            self.worker.configure(self.memory, self.client)
        return f"Model: {self.client.name}." if self.client else "The built-in reasoner answers."

    def _new_run(self, _: Actor, control: controls.NewRun) -> str:
        if control.scenario is not None and control.scenario not in scenario_names():
            raise BadInput(f"There is no built-in scenario {control.scenario[:60]!r}.")
        if control.after_run == self.run.key.run:
            self.new_run(load_scenario(control.scenario) if control.scenario else PLAIN_LINE, control.seed)
        return f"Run {self.run.key.run} has begun."

    def _run_demo(self, actor: Actor, control: controls.RunDemo) -> str:
        if control.after_run == self.run.key.run:
            if self.coach.under_way:
                raise BadInput("A drill is under way on this line. End it before you run the demo.")
            self.new_run(load_scenario(demo.SCENARIO))
            self._demo, self.speed = demo.Demo(actor, self.speed), demo.SPEED
        return "The demo is playing."

    def _finish_demo(self, actor: Actor, _: controls.FinishDemo) -> str:
        if self._demo is None or self._demo.view.step is DemoStep.PLAYING:
            raise BadInput("No demo is waiting for its repair.")
        if not self._demo.finished:
            for command in demo.RECOVERY:
                self.carry_out(actor, command)
        return "Locked out, repaired, unlocked, reset and started."
