"""The agent: events in, verdicts and closed incidents out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf

from agent.alarms import catalogue_for
from agent.catalogue import Catalogue
from agent.catalogue.signs import Signal
from agent.client import ModelClient
from agent.incidents.tracker import Incident, Incidents
from agent.ledger import BUILT_IN, Call
from agent.memory.bank import Memory, OpenWork
from agent.memory.context import Context, Exchange, Layer
from agent.memory.episodes import Episode, Found, basis_of
from agent.memory.facts import Facts
from agent.memory.settings import MemorySettings
from agent.memory.strategy import STRATEGIES
from agent.memory.summariser import Summariser
from agent.observations import Kind, Observation
from agent.perception import Perception
from agent.reasoners import REASONERS, Judgement, LocalReasoner, remarks
from agent.reasoners.fallback import FallbackReasoner
from agent.reasoners.prompt import frame_for, schema_tokens_for
from agent.tokens import MESSAGE_OVERHEAD_TOKENS, estimate_tokens
from agent.verdicts import Opinion, Verdict
from sim.events import Alarm, Check, Event, Finding, Nameplate

HOUSEKEEPING_S = 60.0
MAX_SET_ASIDE = 200


@dataclass(frozen=True, slots=True)
class Turn:
    observations: tuple[Observation, ...]
    verdict: Verdict
    context: Context
    calls: tuple[Call, ...]  # all that this turn cost, failed attempts and upkeep included
    answered_by: Call
    without_memory: Opinion | None = None


@dataclass(frozen=True, slots=True)
class Closed:
    t: float
    incident: Incident
    episode: Episode | None
    calls: tuple[Call, ...]  # upkeep


Step = Turn | Closed


@dataclass(frozen=True, slots=True)
class _SetAside:
    """One conveyor's open incident, while an alarm of another is answered."""

    incidents: Incidents
    work: OpenWork
    perception: Perception


class Agent:
    """One line's agent, for use from one thread.

    `reasoner` answers where there is no model, or where it fails.
    `instructions` stand in place of the rules at the top of each prompt.
    `compare` also asks what the reasoner says without memory, which with a model is a second call.
    `latching` is false for records that never say when an alarm clears.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        settings: MemorySettings | None = None,
        memory: Memory | None = None,
        model: ModelClient | None = None,
        *,
        incidents: Incidents | None = None,
        reasoner: str | LocalReasoner = BUILT_IN,
        instructions: str | None = None,
        compare: bool = False,
        latching: bool = True,
    ) -> None:
        self.catalogue, self.reasoner, self.instructions = catalogue, reasoner, instructions
        self._local = REASONERS[reasoner]() if isinstance(reasoner, str) else reasoner
        self.memory = memory or Memory(catalogue)
        self.incidents = incidents or Incidents()
        self.perception = Perception(catalogue)
        self._asset: str | None = None
        self._set_aside: dict[str | None, _SetAside] = {}
        self._frame = frame_for(catalogue, None, instructions)
        self._compare, self.latching = compare, latching
        self._learned_amps: float | None = None
        self._housekeeping_t = -inf
        # The local reasoner's verdict on what a model was last asked, and what it saw. Nothing keeps or counts it.
        self.interim: tuple[Verdict, tuple[Observation, ...]] | None = None
        self.configure(settings or MemorySettings(), model)

    def configure(self, settings: MemorySettings, model: ModelClient | None) -> None:
        """Switch strategy or model. Memory stays as it is."""
        self.settings, self.model = settings, model
        self.summariser, self._reasoner = Summariser(model), FallbackReasoner(self._local, model)
        self._strategy = STRATEGIES[settings.strategy](self.memory, settings, self.summariser)
        self.use_learned_normal()

    def see(self, events: Iterable[Event]) -> list[Step]:
        return list(self.steps(events))

    def steps(self, events: Iterable[Event], *, together: bool = False) -> Iterator[Step]:
        """One turn for each observation; or with `together`, one for all that an incident has waiting."""
        waiting: list[Observation] = []
        for event in events:
            if isinstance(event, Alarm) and (self._set_aside or event.asset not in (None, self._asset)):
                yield from self.consider(waiting)
                waiting = []
                yield from self._attend_to(event.asset or self._asset, event.t)
            if event.t >= self.incidents.closes_t:
                yield from self.consider(waiting)
                waiting = []
                yield from self.close(self.incidents.closes_t)
            if event.t >= self._housekeeping_t:
                self._keep_house(event.t)
            for observation in self._perceive(event):
                opens = isinstance(event, Check) and event.finding != Finding.NORMAL
                waiting.append(self.incidents.admit(observation, opens=opens and observation.kind is Kind.CHECK))
                is_over = self.incidents.is_ended_by(observation)
                if is_over or not together:
                    yield from self.consider(waiting)
                    waiting = []
                if is_over:
                    yield from self.close(observation.t)
        yield from self.consider(waiting)

    def consider(self, observations: list[Observation]) -> Iterator[Turn]:
        """Answer observations that `incidents` has admitted, in as few calls as the context limit allows."""
        for _, group in groupby(observations, key=lambda each: each.incident):
            for batch in self._batches(group):
                yield self._turn(batch)

    def repaired(self, found: Found) -> None:
        """A person tells the agent what a repair found. It is kept with the episode, and sways no verdict on it."""
        if self.incidents.open:
            self.memory.repaired(found)
            self.incidents.repaired = True

    def close(self, t: float) -> list[Closed]:
        incident = self.incidents.close()
        if incident is None:
            return []
        self.memory.advance(t)
        episode = self.memory.close(incident, self._frame.nameplate)
        self._strategy.upkeep()
        return [Closed(max(t, incident.end_t), incident, episode, self.summariser.take_calls())]

    def finish(self) -> list[Closed]:
        """End the run: the open incident closes, and the next events may begin with another nameplate."""
        self._keep_house(self.memory.t)
        closed = []
        for asset in sorted([self._asset, *self._set_aside], key=self._open_number):
            self._turn_to(asset)
            closed += self.close(self.memory.t)
        self._asset, self._set_aside = None, {}
        self.incidents.new_run()
        self.perception, self._housekeeping_t = Perception(self.catalogue), -inf
        self._frame = frame_for(self.catalogue, None, self.instructions)
        return closed

    def use_catalogue(self, catalogue: Catalogue) -> None:
        """Between runs."""
        self.catalogue = self.memory.catalogue = catalogue
        self.memory.facts = Facts(self.memory.cache, catalogue)
        self.perception, self._frame = Perception(catalogue), frame_for(catalogue, None, self.instructions)

    def use_learned_normal(self) -> None:
        learned = self.memory.facts.normal_amps(basis_of(self._frame.nameplate))
        self.perception.normal_amps = learned if self._strategy.uses(Layer.SEMANTIC) else None

    def _attend_to(self, asset: str | None, t: float) -> Iterator[Closed]:
        """Each conveyor has its own open incident. Those of the others close as their time comes."""
        due = [name for name, each in self._set_aside.items() if each.incidents.closes_t <= t]
        for name in dict.fromkeys([*due, *list(self._set_aside)[:-MAX_SET_ASIDE]]):
            self._turn_to(name)
            yield from self.close(min(t, self.incidents.closes_t))
        self._turn_to(asset)

    def _turn_to(self, asset: str | None) -> None:
        if (catalogue := catalogue_for(self.catalogue, asset)) != self._frame.catalogue:
            self._frame = frame_for(catalogue, self._frame.nameplate, self.instructions)
        if asset == self._asset or (self._asset is None and not self._set_aside):
            self._asset = asset
            return
        held = self._set_aside.pop(asset, None) or _SetAside(Incidents(), OpenWork(), Perception(self.catalogue))
        left = _SetAside(self.incidents.set_aside(held.incidents), self.memory.set_aside(held.work), self.perception)
        if left.incidents.open:
            self._set_aside[self._asset] = left
        self._asset, self.perception = asset, held.perception

    def _open_number(self, asset: str | None) -> int:
        incident = (self._set_aside[asset].incidents if asset in self._set_aside else self.incidents).open
        return incident.id if incident else 0

    def _perceive(self, event: Event) -> Sequence[Observation]:
        seen = self.perception.see(event)
        if isinstance(event, Alarm) and self.latching:
            self.incidents.track(event)
        elif isinstance(event, Nameplate):
            self._frame = frame_for(self.catalogue, event, self.instructions)
            self.use_learned_normal()
        # An upset whose incident a reported repair has closed needs no word that it has settled.
        return [each for each in seen if self.incidents.open or each.code != Signal.SETTLED] if seen else seen

    def _keep_house(self, t: float) -> None:
        """The normal is learned once and then left alone: one that followed the current would hide slow drift."""
        self._housekeeping_t = t + HOUSEKEEPING_S
        self.memory.advance(t)
        measured, basis = self.perception.measured_amps, basis_of(self._frame.nameplate)
        if measured is not None and measured != self._learned_amps and self.memory.facts.normal_amps(basis) is None:
            self.memory.facts.learn_normal(measured, basis, "measured over ten minutes with nothing wrong", t)
            self.use_learned_normal()
        self._learned_amps = measured  # so that a forgotten normal is not put straight back

    def _batches(self, observations: Iterable[Observation]) -> Iterator[tuple[Observation, ...]]:
        room = (self.settings.context_limit_tokens or inf) - self._frame.tokens - 3 * MESSAGE_OVERHEAD_TOKENS
        batch: list[Observation] = []
        used = 0
        for each in observations:
            tokens = estimate_tokens(each.render() + "\n")
            if batch and used + tokens > room:
                yield tuple(batch)
                batch, used = [], 0
            batch.append(each)
            used += tokens
        yield tuple(batch)

    def _turn(self, new: tuple[Observation, ...]) -> Turn:
        self.memory.advance(new[-1].t)
        context = self._with_taught_causes(self._strategy.context(self._frame, new))
        held = self._strategy.held(context)

        def meanwhile(own: Judgement) -> None:
            self.interim = self._verdict(new, context, own, held), context.observations

        ruling = self._reasoner.rule(context, meanwhile)
        calls, bare = (*self.summariser.take_calls(), *ruling.calls), None
        if self._compare:
            bare, extra = self._without_memory(context, ruling)
            calls += extra
        limit = self.settings.context_limit_tokens or (inf if self._strategy.shows_everything else 0)
        cites = tuple(each.incident for each in context.episodes)
        self.memory.record(Exchange(new, ruling.call.reply, cites), ruling.opinion, limit)
        return Turn(new, self._verdict(new, context, ruling, held), context, calls, ruling.call, bare)

    def _with_taught_causes(self, context: Context) -> Context:
        """A reasoner may answer with a cause of this line's own once its context speaks of it."""
        own = {cause for note in context.notes for cause in note.causes} - self.catalogue.causes.keys()
        if own:
            schema_tokens = context.frame.schema_tokens + schema_tokens_for(own)
            frame = replace(
                context.frame, catalogue=catalogue_for(self.memory.known(own), self._asset), schema_tokens=schema_tokens
            )
            context = replace(context, frame=frame)
        limit = self.settings.prompt_limit_tokens
        return context.shrunk(limit) if limit and context.tokens > limit else context

    def _without_memory(self, context: Context, ruling: Judgement) -> tuple[Opinion | None, tuple[Call, ...]]:
        if not context.exchanges and not context.notes and len(context.new) == 1:
            return ruling.opinion, ()
        return self._reasoner.ask_again(ruling, Context(self._frame, context.new[-1:]))

    def _verdict(self, new: tuple[Observation, ...], context: Context, ruling: Judgement, held: int) -> Verdict:
        t, transcript = new[-1].t, self.memory.transcript
        dropped = (
            2 * (context.dropped_exchanges + ruling.did_without.exchanges) if self._strategy.shows_everything else 0
        )
        start_t = self.incidents.open.start_t if self.incidents.open else t
        returning = remarks.returning(context.catalogue, ruling.opinion, self._strategy.in_reach(context), start_t, t)
        said = [note for note in context.notes if note.layer is Layer.FEEDBACK]
        whole_tokens = context.frame.tokens + transcript.total_tokens - MESSAGE_OVERHEAD_TOKENS
        sentences = [
            ruling.opinion.text,
            remarks.lessons_shown(context, ruling.opinion) if ruling.call.sent else "",
            remarks.recurrence(context.recurrence, t),
            returning,
            remarks.fallback(self._reasoner.name, ruling.fallback),
            ruling.did_without.prompt,
            remarks.dropping(dropped),
        ]
        return Verdict(
            t=t,
            observations=tuple(each.id for each in new),
            incident=new[-1].incident,
            opinion=ruling.opinion,
            text=" ".join(filter(None, sentences)),
            seen_before=context.recurrence.count,
            reasoner=ruling.reasoner,
            memory=self.settings.strategy,
            history_messages=held,
            prompt_tokens=ruling.call.prompt_tokens,
            completion_tokens=ruling.call.completion_tokens,
            tokens_estimated=ruling.call.estimated,
            unlimited_messages=1 + 2 * transcript.total_exchanges + len(said),
            unlimited_tokens=whole_tokens + sum(note.tokens for note in said),
            dropped_messages=dropped,
            fallback=ruling.fallback,
            second_opinion=ruling.second_opinion,
            returning=bool(returning),
            notice=" ".join(filter(None, [ruling.did_without.notice, self.summariser.notice])) or None,
            shortened=bool(ruling.did_without.prompt),
        )
