"""One conveyor's agent: events in, verdicts and closed incidents out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf

from agent.alarms import catalogue_for
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.incidents.tracker import LIVE, Incident, Numbering, Position, Rules, Tracker
from agent.ledger import BUILT_IN, Call
from agent.memory.bank import Bookmark, Memory
from agent.memory.context import Context, Exchange, Layer
from agent.memory.episodes import NORMAL_AMPS, Episode, Found, Review, basis_of
from agent.memory.facts import Facts
from agent.memory.folds import Folded
from agent.memory.items import ItemKind
from agent.memory.settings import MemorySettings
from agent.memory.strategy import STRATEGIES
from agent.memory.summariser import Summariser
from agent.observations import Observation
from agent.reasoners import REASONERS, LocalReasoner, ReasonerResult, remarks
from agent.reasoners.fallback import FallbackReasoner
from agent.reasoners.prompt import frame_for
from agent.tokens import MESSAGE_OVERHEAD_TOKENS, estimate_tokens, schema_tokens_for
from agent.verdicts import Opinion, Verdict
from sim.events import Event, Nameplate

HOUSEKEEPING_S = 60.0


@dataclass(frozen=True, slots=True)
class Turn:
    """The agent's answer to one or more observations."""

    observations: tuple[Observation, ...]
    verdict: Verdict
    context: Context
    calls: tuple[Call, ...]  # all that this turn cost, failed attempts and upkeep included
    answered_by: Call
    without_memory: Opinion | None = None


@dataclass(frozen=True, slots=True)
class Closed:
    """An incident that has just closed, and what memory kept of it."""

    t: float
    incident: Incident
    episode: Episode | None
    calls: tuple[Call, ...]  # for memory's upkeep


Step = Turn | Closed


@dataclass(frozen=True, slots=True)
class AgentCheckpoint:
    """Where an agent stood after a step, so that it can go back there without asking a model again."""

    memory: Bookmark
    tracker: Position


class Agent:
    """One conveyor's agent, for use from one thread. For records of several conveyors, see `agent.system`.

    `reasoner` answers where there is no model, or where it fails.
    `instructions` stand in place of the rules at the top of each prompt.
    `compare` also asks what the reasoner says without memory, which with a model is a second call.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        settings: MemorySettings | None = None,
        memory: Memory | None = None,
        model: ModelClient | None = None,
        *,
        rules: Rules = LIVE,
        numbering: Numbering | None = None,
        reasoner: str | LocalReasoner = BUILT_IN,
        instructions: str | None = None,
        compare: bool = False,
    ) -> None:
        self.catalogue = catalogue
        self.memory = memory or Memory(catalogue)
        self._local = REASONERS[reasoner]() if isinstance(reasoner, str) else reasoner
        self._instructions, self._compare = instructions, compare
        self._measured_amps: float | None = None
        # The local reasoner's verdict on what a model was last asked, and what it saw. Nothing keeps or counts it.
        self.interim: tuple[Verdict, tuple[Observation, ...]] | None = None
        self._begin_run(rules, numbering or Numbering())
        self.configure(settings or MemorySettings(), model)

    @property
    def working(self) -> Folded:
        """What working memory holds of the open incident."""
        return self.memory.working(self.tracker.open_id)

    def configure(self, settings: MemorySettings, model: ModelClient | None) -> None:
        """Switch strategy or model. Memory stays as it is."""
        self.settings, self.model = settings, model
        self.summariser, self._reasoner = Summariser(model), FallbackReasoner(self._local, model)
        self._strategy = STRATEGIES[settings.strategy](self.memory, settings, self.summariser)
        self.use_learned_normal()

    def assign(self, conveyor: str) -> None:
        """Name this run's conveyor. A site's tags and lock-out apply only if it is the site's own."""
        self.tracker.conveyor = conveyor
        self._use_nameplate(self._frame.nameplate)

    def colleague(self, conveyor: str) -> "Agent":
        """A new agent for another conveyor, which shares this one's memory, strategy, reasoner and numbering."""
        other = copy(self)
        other._begin_run(self.tracker.rules, self.tracker.numbering)
        other.assign(conveyor)
        return other

    def see(self, events: Iterable[Event]) -> list[Step]:
        return list(self.steps(events))

    def steps(self, events: Iterable[Event], *, together: bool = False) -> Iterator[Step]:
        """Yield a turn for each observation, and each incident as it closes.

        With `together`, one turn answers all that an incident has waiting.
        """
        waiting: list[Observation] = []
        for event in events:
            if event.t >= self.tracker.closes_t:
                yield from self._answer(waiting)
                yield from self.close(self.tracker.closes_t)
            if event.t >= self._housekeeping_t:
                self._keep_house(event.t)
            for found in self.tracker.see(event):
                if isinstance(found, Incident):
                    yield from self._answer(waiting)
                    yield self._remember(found, found.observations[-1].t)
                    continue
                waiting.append(found)
                if not together:
                    yield from self._answer(waiting)
            if type(event) is Nameplate:
                self._use_nameplate(event)
        yield from self._answer(waiting)

    def diagnose(self, observations: Sequence[Observation], number: int) -> Turn:
        """Answer a whole incident that was found earlier, as incident `number`. Then `close` or `discard` it."""
        self.tracker.numbering.last_incident = number - 1
        *_, turn = self._answer([self.tracker.admit(seen, opens=True) for seen in observations])
        return turn

    def repaired(self, found: Found) -> None:
        """Note what a repair found. It is kept with the episode, and sways no verdict on the open incident."""
        if self.tracker.open_id:
            self.memory.repaired(self.tracker.open_id, found)
            self.tracker.repaired()

    def close(self, t: float) -> list[Closed]:
        """Close the open incident, if there is one, and keep it as an episode."""
        incident = self.tracker.close()
        return [self._remember(incident, t)] if incident else []

    def discard(self) -> None:
        """Close the open incident, and keep no episode of it."""
        self.memory.discard(self.tracker.open_id)
        self.tracker.close()

    def finish(self, next_rules: Rules | None = None) -> list[Closed]:
        """End the run. The open incident closes, and the next events may begin with another nameplate."""
        self._keep_house(self.memory.t)
        closed = self.close(self.memory.t)
        self._begin_run(next_rules or self.tracker.rules, self.tracker.numbering)
        return closed

    def use_catalogue(self, catalogue: Catalogue) -> None:
        """Replace the catalogue. Call this only between runs."""
        self.catalogue = self.memory.catalogue = catalogue
        self.memory.facts = Facts(self.memory.cache, catalogue)
        self._begin_run(self.tracker.rules, self.tracker.numbering)

    def use_learned_normal(self) -> None:
        """Tell perception the normal current and the rhythms that memory holds, if the strategy uses facts."""
        basis, uses_facts = basis_of(self._frame.nameplate), self._strategy.uses(Layer.SEMANTIC)
        self.tracker.perception.normal_amps = self.memory.facts.normal_amps(basis) if uses_facts else None
        self._share_rhythms()

    def _share_rhythms(self) -> None:
        """Keep what perception has learned to be ordinary, and give it what memory and people have to add."""
        basis, ordinary = basis_of(self._frame.nameplate), self.tracker.perception.ordinary
        if ordinary.news:
            self.memory.facts.learn_rhythms(ordinary.news, basis, self.memory.t)
            ordinary.news = []
        if self._strategy.uses(Layer.SEMANTIC):
            ordinary.rhythms = self.memory.facts.rhythms(basis)

    def checkpoint(self) -> AgentCheckpoint:
        return AgentCheckpoint(self.memory.bookmark(), self.tracker.position())

    def go_back(self, checkpoint: AgentCheckpoint, heard: Sequence[Event], standing: Mapping[int, Review]) -> None:
        """Return to a checkpoint of this run. Perception is rebuilt from the events that were `heard` up to it.

        The `standing` decisions hold, even if they were made since.
        """
        self.memory.go_back(checkpoint.memory, standing)
        self._begin_run(self.tracker.rules, self.tracker.numbering)
        self._measured_amps, self.interim = None, None
        self.configure(self.settings, self.model)
        normal = self.memory.cache.get(ItemKind.FACT, NORMAL_AMPS)
        learned_t = normal.t if normal else inf  # perception must not have it sooner than it did the first time
        for event in heard:
            if isinstance(event, Nameplate):
                self._use_nameplate(event)
                self.tracker.perception.normal_amps = None
            if event.t >= learned_t:
                self.use_learned_normal()
                learned_t = inf
            self.tracker.warm_up(event)
            self.tracker.perception.ordinary.news.clear()  # memory has had it already
        self.tracker.resume(checkpoint.tracker)

    def _begin_run(self, rules: Rules, numbering: Numbering) -> None:
        """Set all the state that belongs to one run of one conveyor."""
        self.tracker = Tracker(self.catalogue, rules=rules, numbering=numbering)
        self._frame = frame_for(self.catalogue, None, self._instructions)
        self._housekeeping_t = -inf

    def _use_nameplate(self, nameplate: Nameplate | None) -> None:
        self._frame = frame_for(catalogue_for(self.catalogue, self.tracker.conveyor), nameplate, self._instructions)
        self.use_learned_normal()

    def _keep_house(self, t: float) -> None:
        """Let old memory expire, and learn the normal current and what is ordinary.

        The normal is learned once and then left alone: one that followed the current would hide slow drift.
        """
        self._housekeeping_t = t + HOUSEKEEPING_S
        self.memory.advance(t)
        self._share_rhythms()
        measured, basis = self.tracker.perception.measured_amps, basis_of(self._frame.nameplate)
        if measured is not None and measured != self._measured_amps and self.memory.facts.normal_amps(basis) is None:
            self.memory.facts.learn_normal(measured, basis, "measured over ten minutes with nothing wrong", t)
            self.use_learned_normal()
        self._measured_amps = measured  # so that a forgotten normal is not put straight back

    def _remember(self, incident: Incident, t: float) -> Closed:
        self.memory.advance(t)
        episode = self.memory.close(incident, self._frame.nameplate)
        self._strategy.upkeep()
        return Closed(max(t, incident.end_t), incident, episode, self.summariser.take_calls())

    def _answer(self, waiting: list[Observation]) -> Iterator[Turn]:
        """Answer the waiting observations in as few calls as the context limit allows, and empty the list."""
        observations = waiting.copy()
        waiting.clear()
        for _, group in groupby(observations, key=lambda seen: seen.incident):
            for batch in self._batches(group):
                yield self._turn(batch)

    def _batches(self, observations: Iterable[Observation]) -> Iterator[tuple[Observation, ...]]:
        room = (self.settings.context_limit_tokens or inf) - self._frame.tokens - 3 * MESSAGE_OVERHEAD_TOKENS
        batch: list[Observation] = []
        used = 0
        for seen in observations:
            tokens = estimate_tokens(seen.render() + "\n")
            if batch and used + tokens > room:
                yield tuple(batch)
                batch, used = [], 0
            batch.append(seen)
            used += tokens
        yield tuple(batch)

    def _turn(self, new: tuple[Observation, ...]) -> Turn:
        self.memory.advance(new[-1].t)
        context = self._with_taught_causes(self._strategy.context(self._frame, new))
        held = self._strategy.held(context)

        def meanwhile(own: ReasonerResult) -> None:
            self.interim = self._verdict(new, context, own, held), context.observations

        result = self._reasoner.answer(context, meanwhile)
        calls = (*self.summariser.take_calls(), *result.calls)
        without_memory = None
        if self._compare:
            without_memory, extra_calls = self._without_memory(context, result)
            calls += extra_calls
        keep_tokens = self.settings.context_limit_tokens or (inf if self._strategy.shows_everything else 0)
        cites = tuple(episode.incident for episode in context.episodes)
        self.memory.record(Exchange(new, result.call.reply, cites), result.opinion, keep_tokens)
        return Turn(new, self._verdict(new, context, result, held), context, calls, result.call, without_memory)

    def _with_taught_causes(self, context: Context) -> Context:
        """Add the taught causes that a context speaks of to its catalogue, so that a reasoner may name them."""
        taught = {cause for note in context.notes for cause in note.causes} - self.catalogue.causes.keys()
        if taught:
            catalogue = catalogue_for(self.memory.known(taught), self.tracker.conveyor)
            schema_tokens = context.frame.schema_tokens + schema_tokens_for(taught)
            context = replace(context, frame=replace(context.frame, catalogue=catalogue, schema_tokens=schema_tokens))
        limit = self.settings.prompt_limit_tokens
        return context.shrunk(limit) if limit and context.tokens > limit else context

    def _without_memory(self, context: Context, result: ReasonerResult) -> tuple[Opinion | None, tuple[Call, ...]]:
        if not context.exchanges and not context.notes and len(context.new) == 1:
            return result.opinion, ()
        return self._reasoner.ask_again(result, Context(self._frame, context.new[-1:]))

    def _verdict(self, new: tuple[Observation, ...], context: Context, result: ReasonerResult, held: int) -> Verdict:
        t, transcript = new[-1].t, self.memory.transcript
        dropped = 0
        if self._strategy.shows_everything:
            dropped = 2 * (context.dropped_exchanges + result.did_without.exchanges)
        start_t = self.tracker.latest_start_t if new[-1].incident else t
        returning = remarks.returning(context.catalogue, result.opinion, self._strategy.in_reach(context), start_t, t)
        feedback = [note for note in context.notes if note.layer is Layer.FEEDBACK]
        whole_tokens = context.frame.tokens + transcript.total_tokens - MESSAGE_OVERHEAD_TOKENS
        sentences = [
            result.opinion.text,
            remarks.lessons_shown(context, result.opinion) if result.call.sent else "",
            remarks.recurrence(context.recurrence, t),
            returning,
            remarks.fallback(self._reasoner.name, result.fallback),
            result.did_without.prompt,
            remarks.dropping(dropped),
        ]
        return Verdict(
            t=t,
            observations=tuple(seen.id for seen in new),
            incident=new[-1].incident,
            opinion=result.opinion,
            text=" ".join(filter(None, sentences)),
            seen_before=context.recurrence.count,
            reasoner=result.reasoner,
            memory=self.settings.strategy,
            history_messages=held,
            prompt_tokens=result.call.prompt_tokens,
            completion_tokens=result.call.completion_tokens,
            tokens_estimated=result.call.estimated,
            unlimited_messages=1 + 2 * transcript.total_exchanges + len(feedback),
            unlimited_tokens=whole_tokens + sum(note.tokens for note in feedback),
            dropped_messages=dropped,
            fallback=result.fallback,
            second_opinion=result.second_opinion,
            returning=bool(returning),
            notice=" ".join(filter(None, [result.did_without.notice, self.summariser.notice])) or None,
            shortened=bool(result.did_without.prompt),
        )
