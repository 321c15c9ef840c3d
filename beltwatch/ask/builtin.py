"""Answers without a model: the same tools, chosen by the wording of the question."""

from collections.abc import Sequence
from dataclasses import dataclass

from beltwatch.ask.line import LineFacts
from beltwatch.ask.preferences import Preferences
from beltwatch.ask.questions.routing import Understanding, understand
from beltwatch.ask.records import Length, TraceStep
from beltwatch.ask.smalltalk import CAN_ANSWER, chat, recall, topic_words
from beltwatch.ask.tools import toolbox
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import has, joined, plain, quoted
from beltwatch.store.records import ChatTurn, Lookup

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
    text: str
    steps: tuple[TraceStep, ...] = ()
    answered: bool = True
    query: HistoryQuery | None = None
    suggestions: tuple[str, ...] = ()


def draft(question: str, window: Sequence[ChatTurn], line: LineFacts, preferences: Preferences) -> Draft:
    words, length = plain(question), preferences.length
    notes = [item.text for item in preferences.notes]
    if recalled := recall(question, window, notes):
        return Draft(recalled)
    lookups: Sequence[Lookup]
    last = HistoryQuery(**window[-1].query) if window and window[-1].query is not None else None
    understood = Understanding(query=last)
    if has(EARLIER, words):
        earlier = next((turn.earlier for turn in reversed(window) if turn.earlier), None)
        if earlier is None:
            return Draft("Before what? Ask about the line, its alarms or its incidents first.")
        lookups = [earlier]
        understood = Understanding(query=HistoryQuery(**earlier.arguments) if earlier.tool == "query_history" else None)
    elif has(MORE, words):
        lookups, length = next((turn.lookups for turn in reversed(window) if turn.lookups), ()), Length.DETAILED
    else:
        understood = understand(question, line.history, last)
        lookups = understood.lookups
    courtesy = chat(question)
    if courtesy and not (lookups and has(ASKS_TOO, words.replace("name is", ""))):
        return Draft(courtesy)
    if not lookups:
        return _decline(understood, of_a_plant=bool(line.history.conveyors))
    steps = tuple(toolbox.run(line, each.tool, each.arguments) for each in lookups)
    text = "\n\n".join(dict.fromkeys(step.finding.text(length) for step in steps))
    return Draft(text + _reminders(notes, f"{question} {text}", length), steps, query=understood.query)


def _decline(understood: Understanding, *, of_a_plant: bool) -> Draft:
    words = joined([quoted(each) for each in understood.unplaced[:NAMED_WORDS]], "or")
    why = understood.reason or (f"I did not understand {words} there" if words else "")
    usual = OF_A_PLANT if of_a_plant else OF_A_LINE
    listed = (
        "\n".join(f"- {each}" for each in understood.nearest or usual)
        if understood.nearest or of_a_plant
        else CAN_ANSWER
    )
    text = f"I cannot answer that{f': {why}' if why else ' without a language model'}. I can answer:\n{listed}"
    return Draft(text, answered=False, suggestions=understood.nearest or usual)


def _reminders(notes: Sequence[str], subject: str, length: Length) -> str:
    """The notes that bear on the answer come first, and a short answer carries no others."""
    topic = topic_words(subject)
    ranked = sorted(((len(topic & topic_words(note)), note) for note in reversed(notes)), key=lambda each: -each[0])
    shown = [note for shared, note in ranked if shared or length is not Length.SHORT][:SHOWN_NOTES]
    return "".join(f"\nYour note: {note}" for note in shown)
