"""The built-in answerer, which needs no model: it chooses tools by the wording of the question."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltwatch.ask.facts import StoredLine
from beltwatch.ask.preferences import Preferences
from beltwatch.ask.questions.routing import Understanding, understand
from beltwatch.ask.records import Length, TraceStep
from beltwatch.ask.smalltalk import CAN_ANSWER, IF_HURT, chat, recall, topic_words
from beltwatch.ask.tools import toolbox
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import has, joined, plain, quoted
from beltwatch.store.records import ChatTurn

SHOWN_NOTES = 3
NAMED_WORDS = 4
EARLIER = (
    r"^(and |what about |what |what happened |what came |what was |any |anything |ok |okay |, )*(the (one|time)"
    r" )?(before( that| then| it| this)?( one)?|earlier( than that)?|prior to that|previous( one)?|older( ones)?)"
    r"$|and before that"
)
MORE = r"^(and |please |can you )*(tell me more|more( details?)?|go on|elaborate|expand( on that)?)( please)?$"
ASKS_TOO = r"wh(at|y|o|en|ere|ich)|how|has|have|is|after|for|summar\w+"
OF_A_LINE = ("What is happening?", "How many incidents were there today?", "When was the last stop?")
OF_A_PLANT = ("Which conveyor had the most downtime?", "Which alarm came most often?", "What was the last incident?")


@dataclass(frozen=True, slots=True)
class Draft:
    """The built-in answerer's reply to one question."""

    text: str
    steps: tuple[TraceStep, ...] = ()
    answered: bool = True
    query: HistoryQuery | None = None  # for a follow-up to build on
    suggestions: tuple[str, ...] = ()


def draft(question: str, window: Sequence[ChatTurn], line: StoredLine, preferences: Preferences) -> Draft:
    """Answer a question, given the latest turns of its conversation."""
    words, length = plain(question), preferences.length
    notes = [item.text for item in preferences.notes]
    if recalled := recall(question, window, notes):
        return Draft(recalled)
    last = HistoryQuery(**window[-1].query) if window and window[-1].query is not None else None
    if has(EARLIER, words):
        earlier = next((turn.earlier for turn in reversed(window) if turn.earlier), None)
        if earlier is None:
            return Draft("Before what? Ask about the line, its alarms or its incidents first.")
        query = HistoryQuery(**earlier.arguments) if earlier.tool == "query_history" else None
        understood = Understanding((earlier,), query)
    elif has(MORE, words):
        understood = Understanding(next((turn.lookups for turn in reversed(window) if turn.lookups), ()), last)
        length = Length.DETAILED
    else:
        understood = understand(question, line.history, last)
    courtesy = chat(question)
    if courtesy and not (understood.lookups and has(ASKS_TOO, words.replace("name is", ""))):
        return Draft(courtesy)
    if not understood.lookups:
        return _decline(understood, of_a_plant=line.history.is_a_plant)
    steps = tuple(toolbox.run(line, lookup.tool, lookup.arguments) for lookup in understood.lookups)
    text = "\n\n".join(dict.fromkeys(step.finding.text(length) for step in steps))
    return Draft(text + _reminders(notes, f"{question} {text}", length), steps, query=understood.query)


def _decline(understood: Understanding, *, of_a_plant: bool) -> Draft:
    """The reply that says what was not understood, and offers other questions."""
    why = " without a language model"
    if understood.reason:
        why = f": {understood.reason}"
    elif understood.unplaced:
        words = [quoted(word) for word in understood.unplaced[:NAMED_WORDS]]
        why = f": I did not understand {joined(words, 'or')} there"
    suggestions = understood.nearest or (OF_A_PLANT if of_a_plant else OF_A_LINE)
    listed = CAN_ANSWER if suggestions is OF_A_LINE else "\n".join(f"- {question}" for question in suggestions)
    text = f"I cannot answer that{why}. I can answer:\n{listed}\n{IF_HURT}"
    return Draft(text, answered=False, suggestions=suggestions)


def _reminders(notes: Sequence[str], subject: str, length: Length) -> str:
    """The lines that remind a person of their notes. Those on the subject come first, and alone in a short answer."""
    topic = topic_words(subject)
    shared = {note: len(topic & topic_words(note)) for note in reversed(notes)}
    ranked = sorted(shared, key=shared.__getitem__, reverse=True)
    shown = [note for note in ranked if shared[note] or length is not Length.SHORT]
    return "".join(f"\nYour note: {note}" for note in shown[:SHOWN_NOTES])
