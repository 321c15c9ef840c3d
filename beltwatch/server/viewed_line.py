"""A line and its history as one person may see them. All that a page shows of a line comes through here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from agent import codec
from agent.catalogue import Catalogue
from agent.episodes import Episode
from agent.memory.items import Item
from agent.verdicts import Verdict
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.facts import StoredLine
from beltwatch.errors import BadInput, NotAllowed
from beltwatch.live.driver import Control
from beltwatch.live.line import LiveLine
from beltwatch.live.snapshot import AgentView, Snapshot
from beltwatch.review import memory
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.lines import RunRecord
from beltwatch.store.records import Advisory, AlarmRecord, AuditEntry, CallDetail, LedgerRow, Status, Ticket
from beltwatch.store.signals import Sample, Signals, thin
from beltwatch.training.debrief import Debrief
from beltwatch.training.drill import DrillView, drill_of
from beltwatch.training.saving import scenario_file
from sim.commands import Command
from sim.events import Check, Current, Event
from sim.views import FaultRecord

TRACE_BEFORE_S, TRACE_S, TRACE_AFTER_S = 90.0, 1_200.0, 20.0
TRACE_BUCKETS = 90


@dataclass(frozen=True, slots=True)
class _Veil:
    """Where the hidden part of the agent's work begins."""

    run: float = inf
    t: float = inf


class ViewedLine:
    """Each read judges the drill afresh, so it may be kept, as for a download that is clicked later.

    `own` is the viewer's own line: while both have the same drill, a partner's shows no more than theirs.
    """

    def __init__(self, store: Store, line: LiveLine, actor: Actor, own: LiveLine | None = None) -> None:
        permit(actor, Action.WATCH, line.name)
        self.name, self.catalogue, self.site = line.name, line.catalogue, line.site
        self._store, self._line, self._actor, self._own = store, line, actor, own
        # Someone alone holds every role. On a line of their own they are the learner, and must not see the answer.
        is_learner = Role.OPERATOR in actor.roles and not line.trainee
        self._sees_all = actor.may(Action.SEE_TRUTH, line.name) and not is_learner

    @property
    def snapshot(self) -> Snapshot:
        snapshot = self._line.snapshot
        if self._veil(snapshot) == _Veil():
            return snapshot
        agent = snapshot.agent
        withheld = AgentView(agent.memory, agent.model, agent.model_ok, agent.model_status, withheld=True)
        drill = drill_of(snapshot)
        return replace(snapshot, agent=withheld, script=drill and replace(drill, named=()))

    @property
    def waits_for_own_line(self) -> bool:
        """This is a partner's line with the viewer's own drill, in which they have yet to name a cause."""
        twin = self._twin(self._line.snapshot)
        return self._own is not self._line and twin is not None and twin.verdict_hidden

    @property
    def sees_truth(self) -> bool:
        drill = drill_of(self._line.snapshot)
        return self._sees_all or (self._actor.may(Action.SEE_TRUTH, self.name) and (drill is None or drill.over))

    def submit(self, command: Command | Control) -> str:
        return self._line.submit(self._actor, command)

    def test_model(self) -> None:
        self._line.test_model(self._actor)

    def truth(self) -> tuple[FaultRecord, ...]:
        self._permit_truth()
        return self._line.truth(self._actor)

    def active_faults(self) -> tuple[FaultRecord, ...] | None:
        """Those not yet repaired; None where they are hidden from this viewer."""
        return tuple(each for each in self.truth() if each.end_s is None) if self.sees_truth else None

    def runs(self) -> list[RunRecord]:
        self._permit_truth()
        return self._store.lines.runs(self.name)

    def scenario_file(self, run: int, *, with_people: bool) -> str:
        self._permit_truth()
        return scenario_file(self._store, self._actor, self.name, run, with_people=with_people)

    def site_file(self, run: int) -> str:
        """The text of the site that the run ran under."""
        self._permit_truth()
        return self._store.sites.of_run(self.name, run)

    def operators_commands(self, run: int) -> list[CommandRecord]:
        return [each for each in self._store.history.commands(self.name, run) if each.role == Role.OPERATOR]

    def debriefs(self, limit: int | None = None) -> dict[int, Debrief]:
        """By id, newest first."""
        rows, snapshot = self._store.drills.rows(self.name, limit=limit), self._line.snapshot
        drill, twin = drill_of(snapshot), self._twin(snapshot)
        from_run = drill.first_run if drill and twin and not twin.over else inf
        return {row.id: codec.load(Debrief, row.debrief) for row in rows if row.run < from_run}

    def alarms(self, text: str = "", limit: int | None = 500) -> list[AlarmRecord]:
        return self._store.alarms.search(self.name, text, limit)

    def check_results(self, since_t: float) -> list[Event]:
        if self.waits_for_own_line:
            return []
        return self._store.history.events(self.name, kinds=[Check.kind], since_t=since_t)

    def latest_advisory(self) -> Advisory | None:
        """In a drill, advice on an earlier fault would be taken for advice on this one, and is left to the queue."""
        latest, drill = self._store.advisories.latest(self.name), drill_of(self._line.snapshot)
        if latest is None or self._veil() != _Veil() or (drill and latest.run < drill.first_run):
            return None
        return self._masked(latest)

    def advisories(self, text: str = "", statuses: Collection[Status] = (), limit: int | None = 500) -> list[Advisory]:
        found, veil = self._store.advisories.search(self.name, text, statuses, limit), self._veil()
        return [self._masked(each) for each in found if each.run < veil.run]

    def advisory(self, advisory_id: int) -> Advisory:
        """One that is hidden, or on another line, is answered just as one that does not exist."""
        advisory = self._store.advisories.get(advisory_id)
        if advisory.line != self.name or advisory.run >= self._veil().run:
            raise BadInput(f"There is no advisory {advisory_id}.")
        return self._masked(advisory)

    def advisory_signals(self, advisory: Advisory) -> Signals:
        return self._store.advisories.signals(self.advisory(advisory.id).id)

    def last_verdict(self, advisory: Advisory) -> Verdict | None:
        """On the advisory's incident. An abandoned one has none: its incident's number is used again."""
        records = [] if advisory.abandoned else self._store.history.verdicts(self.name, None, advisory.incident, 1)
        return next((each.verdict for each in records if each.run < self._veil().run), None)

    def audit(self, advisory: int | None = None) -> list[AuditEntry]:
        entries, veil = self._store.audit.entries(self.name, advisory), self._veil()
        return [each for each in entries if each.run < veil.run or each.advisory is None]

    def ledger(self, limit: int | None = None) -> list[LedgerRow]:
        rows, veil = self._store.ledger.rows(self.name, limit), self._veil()
        return [each for each in rows if each.run < veil.run]

    def call(self, call_id: int) -> CallDetail | None:
        key = self._store.ledger.key_of(call_id)
        shown = key and key.line == self.name and key.run < self._veil().run
        return self._store.ledger.detail(call_id) if shown else None

    def items(self) -> list[Item]:
        held, veil = memory.items(self._store, self.catalogue, self.name), self._veil()
        return [each for each in held if each.body.get("start_t", each.t) < veil.t]

    def superseded(self, item: Item) -> list[Item]:
        return self._store.items.superseded(item)

    def exported_memory(self) -> list[dict[str, Any]]:
        return memory.export(self._store, self.items())

    def tickets(self, *, closed: bool = False) -> list[Ticket]:
        """A reviewer's. One that the agent opened says that it cannot name the cause, which is a verdict too."""
        permit(self._actor, Action.DECIDE, self.name)
        found = self._store.tickets.closed(self.name) if closed else self._store.tickets.waiting(self.name)
        return self._unveiled(found)

    def own_tickets(self) -> list[Ticket]:
        return self._unveiled(self._store.tickets.of_person(self.name, self._actor.name, self._actor.browser))

    def causes(self) -> Catalogue:
        """With the names of this line's own."""
        return memory.known_causes(self._store, self.catalogue, self.name)

    def current_trace(self, episode: Episode) -> tuple[Sample, ...]:
        """Around its start, or once the signals have been pruned, from the chart of its last advisory."""
        since_t, until_t = (
            episode.start_t - TRACE_BEFORE_S,
            min(episode.end_t, episode.start_t + TRACE_S) + TRACE_AFTER_S,
        )
        stored = self._store.history.events(self.name, kinds=[Current.kind], since_t=since_t, until_t=until_t)
        samples: Sequence[Sample] = sorted((each.t, each.amps) for each in stored if isinstance(each, Current))
        if not samples and (advised := self._store.advisories.of_incident(self.name, episode.incident)):
            samples = self._store.advisories.signals(advised[0].id).amps
        return thin(samples, (until_t - since_t) / TRACE_BUCKETS)

    def correct(self, item: Item, value: str, *, is_new: bool = False, steps: Sequence[str] = ()) -> None:
        memory.correct(self._store, self.catalogue, self._actor, item.id, value, self.name, is_new=is_new, steps=steps)

    def forget(self, item: Item) -> None:
        memory.forget(self._store, self.catalogue, self._actor, item.id, self.name)

    def reset_memory(self) -> None:
        memory.reset(self._store, self.catalogue, self._actor, self.name)

    def asker(self, visit: Visit) -> Asker:
        """For one question to the agent. A model may cost money, so it answers trainers alone."""
        snapshot = self.snapshot
        line = StoredLine(self._store, self.catalogue, self.name, snapshot.view, withhold=snapshot.agent.withheld)
        model = self._line.model_client if self._actor.may(Action.TRAIN, self.name) else None
        return Asker(self._store, line, self._actor, visit, model)

    def _permit_truth(self) -> None:
        permit(self._actor, Action.SEE_TRUTH, self.name)
        if not self.sees_truth:
            raise NotAllowed("The faults are hidden until the debrief. To see them now, view as the trainer.")

    def _twin(self, snapshot: Snapshot) -> DrillView | None:
        own, drill = drill_of(self._own.snapshot) if self._own else None, drill_of(snapshot)
        return own if own and own.group and drill and drill.group == own.group else None

    def _veil(self, snapshot: Snapshot | None = None) -> _Veil:
        snapshot = snapshot or self._line.snapshot
        drill, twin = drill_of(snapshot), self._twin(snapshot)
        if drill and not self._sees_all and (drill.verdict_hidden or (twin and twin.verdict_hidden)):
            return _Veil(drill.first_run, drill.start_t)
        return _Veil()

    def _masked(self, advisory: Advisory) -> Advisory:
        return advisory if advisory.revealed or self._sees_all else replace(advisory, planted=False)

    def _unveiled(self, tickets: list[Ticket]) -> list[Ticket]:
        veil = self._veil()
        return [each for each in tickets if each.run < veil.run or not each.incident]
