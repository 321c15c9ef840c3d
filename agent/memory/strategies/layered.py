"""The `layered` strategy."""

from collections import Counter
from collections.abc import Iterator

from agent.context import MEMORY_HEADING, NEW_HEADING, Context, Frame, Layer, Note, Recurrence
from agent.episodes import NORMAL_AMPS, Fact, Recalled, basis_of
from agent.likeness import pattern_of
from agent.memory.folds import Folded, in_time_order
from agent.memory.strategy import STRATEGIES, New, Strategy
from agent.observations import Kind
from agent.tokens import estimate_tokens
from sim.events import day_and_clock

LESSONS = 2
EPISODES = 2
FAILURE_FACTS = 2
LISTED_UNKNOWNS = 4
LAYER_ORDER = (Layer.WORKING, Layer.EPISODIC, Layer.SEMANTIC, Layer.PROCEDURAL)
HEADING_TOKENS = estimate_tokens(f"{MEMORY_HEADING}\n{NEW_HEADING}\n")


@STRATEGIES.add
class Layered(Strategy):
    """Working, episodic, semantic and procedural memory, packed into a budget in order of worth."""

    name, rank = "layered", 60
    about = "this incident, similar episodes and facts, within a budget"
    has_budget = True
    uses_facts = True

    def context(self, frame: Frame, new: New) -> Context:
        budget = self.settings.prompt_limit_tokens or 0
        backlog, new = _split(new, (budget - frame.tokens) // 3)
        working = self.memory.working.plus(backlog) if new[-1].incident else Folded()
        pattern = pattern_of([*working.firsts, *new])
        recurrence, alike = self.memory.episodes.recall(pattern)
        lessons = _lessons(self.memory.episodes.corrected(pattern))
        seen = _recurrence_notes(recurrence)
        leading, trailing = _working_notes(working)
        normal, known = self._fact_notes(frame)
        wanted = [
            *leading[:1],
            *map(_episode_note, lessons),
            *seen,
            *leading[1:],
            *normal,
            *trailing,
            *[_episode_note(each) for each in alike if all(each.episode != it.episode for it in lessons)][:EPISODES],
            *known,
            *self._playbook([*lessons, *alike]),
        ]
        kept, dropped = _pack(wanted, budget - Context(frame, new).tokens - HEADING_TOKENS)
        kept = sorted(in_time_order(kept), key=lambda note: LAYER_ORDER.index(note.layer))
        shown = recurrence if seen and seen[0] in kept else Recurrence()
        return Context(frame, new, notes=tuple(kept), recurrence=shown, dropped_notes=tuple(dropped))

    def held(self, context: Context) -> int:
        return 1 + len(context.notes) + len(context.new)

    def _fact_notes(self, frame: Frame) -> tuple[list[Note], list[Note]]:
        """The learned normal; and the other facts, those about the causes now in question first."""
        facts = self.memory.facts.valid(basis_of(frame.nameplate))
        causes = {each.cause for each in self.memory.leading.candidates[:3]} if self.memory.leading else set()
        others = [fact for fact in facts if fact.key != NORMAL_AMPS]
        others.sort(key=lambda fact: fact.cause is not None and fact.cause not in causes)
        normal = [fact for fact in facts if fact.key == NORMAL_AMPS]
        return list(map(_fact_note, normal)), list(map(_fact_note, others[:FAILURE_FACTS]))

    def _playbook(self, recalled: list[Recalled]) -> Iterator[Note]:
        """For what people found last time. One for the agent's own guess would put that guess in a model's mouth."""
        causes = self.memory.catalogue.causes
        for cause in [found.cause for each in recalled for found in each.episode.outcomes if found.cause in causes][:1]:
            yield Note(Layer.PROCEDURAL, f"Playbook if {cause}: {' '.join(causes[cause].steps)}")


def _split(new: New, room_tokens: int) -> tuple[New, New]:
    """Of a backlog from a slow model, the newest stay whole and the rest are folded like any others."""
    start = len(new) - 1
    room_tokens -= estimate_tokens(new[start].render())
    while start and (room_tokens := room_tokens - estimate_tokens(new[start - 1].render() + "\n")) >= 0:
        start -= 1
    return new[:start], new[start:]


def _working_notes(working: Folded) -> tuple[list[Note], list[Note]]:
    """The first alarm, checks and recognised symptoms; and then clears, stops and alarms that cannot be placed."""
    leading: list[Note] = []
    trailing: list[Note] = []
    unlisted, unknowns = working.overflow, 0
    for fold in working.by_worth():
        unknowns += fold.first.kind is Kind.UNKNOWN
        if not leading or fold.first.kind in (Kind.CHECK, Kind.ALARM, Kind.SIGNAL):
            leading += fold.notes(Layer.WORKING)
        elif fold.first.kind is Kind.UNKNOWN and unknowns > LISTED_UNKNOWNS:
            unlisted += fold.count
        else:
            trailing += fold.notes(Layer.WORKING)[::-1]
    if unlisted:
        trailing.append(Note(Layer.WORKING, f"And {unlisted} other alarms, not listed.", folded=True))
    return leading, trailing


def _lessons(corrected: list[Recalled]) -> list[Recalled]:
    """The newest corrections that agree with each other, or else the newest."""
    counts = Counter(each.episode.corrected_to for each in corrected)
    cause = next((cause for cause, count in counts.items() if count >= LESSONS), None)
    return [each for each in corrected if cause in (None, each.episode.corrected_to)][:LESSONS]


def _recurrence_notes(recurrence: Recurrence) -> list[Note]:
    text = f"Earlier incidents like this: {recurrence.count}, last {day_and_clock(recurrence.last_t)[:-3]}."
    return [Note(Layer.EPISODIC, text)] if recurrence.count else []


def _episode_note(recalled: Recalled) -> Note:
    return Note(Layer.EPISODIC, recalled.episode.render(), recalled=recalled)


def _fact_note(fact: Fact) -> Note:
    return Note(Layer.SEMANTIC, fact.text, fact=fact)


def _pack(wanted: list[Note], room_tokens: int) -> tuple[list[Note], list[Note]]:
    kept, dropped = [], []
    for note in wanted:
        if note.tokens <= room_tokens:
            kept.append(note)
            room_tokens -= note.tokens
        else:
            dropped.append(note)
    return kept, dropped
