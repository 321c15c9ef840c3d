"""A line as a conversation sees it, read from the store. It holds no means to write or to command."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

from agent.catalogue import Catalogue
from agent.incidents.tracker import QUIET_S
from agent.memory.bank import Memory
from agent.memory.episodes import Episode
from beltwatch.ask.happenings import HistoryFacts, SignalName
from beltwatch.ask.line import AdvisoryEntry, AlarmEntry, Deed, Diagnosis, LineStatus
from beltwatch.ask.of_a_line import LineHistory
from beltwatch.review.memory import open_memory
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.records import AlarmRecord, Status
from sim.events import Current, Nameplate, RunState, Speed, State
from sim.views import LineView

RECENT_S = 10
LEFT_OUT = "(left out, since it may rest on something forgotten)"
MAX_VERDICTS = 1_000
DEEDS = {  # by command: its kind in a history query, and its title
    "start": ("start", "restart"),
    "stop": ("stop", "stop"),
    "press_estop": ("estop", "E-stop pressed"),
    "reset_estop": ("reset", "reset"),
    "lock_out": ("lock_out", "lock-out"),
    "unlock": ("unlock", "unlock"),
    "acknowledge": ("acknowledge", "alarms acknowledged"),
    "repair": ("repair", "repair"),
    "run_check": ("check", "field check"),
}
IN_VAIN = re.compile(r"\b(already|nothing)\b")  # in a command's outcome
ORDER_AT_ONE_INSTANT = {None: 1, RunState.STARTING: 2, RunState.RUNNING: 2}


class StoredLine:
    """For one question. `view` adds the present readings of a line that is running in this process.

    With `plant`, questions about history are about that plant.
    With `withhold` it gives no verdict, advisory, episode, suggested check or cause.
    What it gives may reach a prompt, so it leaves out the history of whatever the agent was told to forget.
    """

    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        name: str,
        view: LineView | None = None,
        *,
        withhold: bool = False,
        plant: HistoryFacts | None = None,
    ) -> None:
        self.name, self._catalogue, self.withheld = name, catalogue, withhold
        self._store, self._view, self._plant = store, view, plant
        self._record = store.lines.get(name)
        self.run = self._record.run
        self.now_t = max(self._record.t, view.t if view else 0.0)
        self.forgettings = store.lines.forgettings(name)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The catalogue with the causes that people have named on this line, or in the plant."""
        if self._plant:
            return self._plant.catalogue
        return self._catalogue if self.withheld else self._memory.known()

    @cached_property
    def history(self) -> HistoryFacts:
        return self._plant or LineHistory(self)

    @property
    def has_gaps(self) -> bool:
        return any(each.kind is None or each.from_t <= each.to_t for each in self.forgettings)

    def status(self) -> LineStatus | None:
        if not self.run:
            return None
        active = tuple(each for each in reversed(self.alarms) if each.active)
        if view := self._view:
            return LineStatus(
                True, view.state, view.amps, view.speed_mps, active, view.locked_out, view.parcels_per_min
            )
        changes = self._store.history.events(self.name, self.run, [State.kind])
        state = next((each.state for each in reversed(changes) if isinstance(each, State)), None)
        locks = (
            [each.name for each in self._commands if each.name in ("lock_out", "unlock") and each.t >= changes[0].t]
            if changes
            else []
        )
        return LineStatus(
            False, state, self._latest("current"), self._latest("speed"), active, locks[-1:] == ["lock_out"]
        )

    def nameplate(self) -> Nameplate | None:
        plates = self._store.history.events(self.name, self.run, [Nameplate.kind])
        return next((each for each in plates if isinstance(each, Nameplate)), None)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        incident = self._record.last_incident
        if self.withheld or not incident:
            return None
        records = self._store.history.verdicts(self.name, incident=incident, limit=MAX_VERDICTS)
        records = [each for each in records if self._remembers(each.verdict.t)]
        if not records:
            return None
        last = records[-1]
        verdict = next((each.verdict for each in reversed(records) if each.verdict.opinion.cause), last.verdict)
        if any(verdict.t <= each.t for each in self.forgettings):  # its words may quote anything that was in memory
            verdict = replace(verdict, text=LEFT_OUT, opinion=replace(verdict.opinion, text=LEFT_OUT))
        quiet = self.now_t - last.verdict.t > QUIET_S and not any(each.active for each in self.alarms)
        closed = last.run < self.run or quiet or any(each.incident == incident for each in self.episodes)
        observations = tuple(each for record in records for each in record.observations)
        return Diagnosis(verdict, observations, over=closed or last.verdict.opinion.cause is None)

    @cached_property
    def alarms(self) -> list[AlarmEntry]:
        """An alarm that is active on a running line is its present state, which no forgetting hides."""
        found = map(self._entry, self._store.alarms.search(self.name, limit=None))
        return [each for each in found if self._remembers(each.t) or (each.active and self._record.holder)]

    def deeds(self) -> Sequence[Deed]:
        done = (each for each in self._commands if not IN_VAIN.search(each.outcome) and self._remembers(each.t))
        return [Deed(each.t, DEEDS[each.name][0], self._title(each), each.actor) for each in done]

    def samples(self, signal: SignalName, since_t: float, until_t: float = inf) -> Sequence[tuple[float, float]]:
        stored = self._store.history.events(self.name, kinds=[signal], since_t=since_t, until_t=until_t)
        readings = (each for each in stored if isinstance(each, Current | Speed))
        return [(each.t, each.amps if isinstance(each, Current) else each.mps) for each in readings]

    @cached_property
    def states(self) -> list[tuple[float, RunState | None]]:
        changes = self._store.history.events(self.name, kinds=[State.kind])
        ended = [(t, None) for t in self._store.history.end_times(self.name)]
        # At one instant a run's last stop comes before its end, and the next run's start after it.
        began = [(each.t, each.state) for each in changes if isinstance(each, State)]
        return sorted([*ended, *began], key=lambda change: (change[0], ORDER_AT_ONE_INSTANT.get(change[1], 0)))

    @cached_property
    def episodes(self) -> list[Episode]:
        return [] if self.withheld else list(self._memory.episodes)

    def advisories(self, *, superseded: bool = False) -> Sequence[AdvisoryEntry]:
        """One that is forgotten is still listed while it waits or its incident is open, but says nothing of it."""
        if self.withheld:
            return ()
        statuses = [each for each in Status if superseded or each is not Status.SUPERSEDED]
        found = self._store.advisories.search(self.name, statuses=statuses, limit=None)
        decided_t = {each.advisory: each.t for each in self._store.audit.entries(self.name) if each.action in statuses}
        current = {each.id for each in found if each.status is Status.WAITING or not each.incident_over}
        entries = [
            AdvisoryEntry(
                id=each.id,
                t=each.t,
                incident=each.incident,
                title=each.advice.title + " (planted for a drill)" * (each.planted and each.revealed),
                status=each.status,
                steps=each.advice.steps,
                decided_by=each.decided_by,
                reason=each.reason,
                true_cause=each.true_cause,
                true_steps=each.true_steps,
                cause=each.advice.cause,
                decided_t=decided_t.get(each.id) if each.decided_by else None,
            )
            for each in found
            if not each.abandoned and (self._remembers(each.t) or each.id in current)
        ]
        blank: dict[str, Any] = {
            "title": "its advice is on the Review page",
            "steps": (),
            "reason": "",
            "true_cause": None,
            "true_steps": (),
            "cause": None,
        }
        return [each if self._remembers(each.t) else replace(each, **blank) for each in entries]

    @cached_property
    def _commands(self) -> list[CommandRecord]:
        """Never the trainer's own, which name faults."""
        return [each for each in self._store.history.commands(self.name) if each.name in DEEDS and not each.refused]

    @cached_property
    def _memory(self) -> Memory:
        return open_memory(self._store, self._catalogue, self.name)

    def _remembers(self, t: float) -> bool:
        return not any(each.covers(t) for each in self.forgettings)

    def _title(self, command: CommandRecord) -> str:
        if command.name == "run_check":
            return self._catalogue.check(command.body["check"]).label
        found = command.outcome.partition(": ")[2].rstrip(".") if command.name == "repair" and not self.withheld else ""
        return f"repair of {found}" if found else DEEDS[command.name][1]

    def _latest(self, signal: SignalName) -> float | None:
        samples = self.samples(signal, self.now_t - RECENT_S)
        return samples[-1][1] if samples else None

    def _entry(self, alarm: AlarmRecord) -> AlarmEntry:
        """An alarm that an earlier run left standing ended with that run."""
        active = alarm.cleared_t is None and alarm.run == self.run
        notes = tuple(note.text for note in alarm.notes)
        by = alarm.acknowledged_by
        return AlarmEntry(
            alarm.t, alarm.code, alarm.source, alarm.text, alarm.priority, active, by, notes, alarm.cleared_t
        )
