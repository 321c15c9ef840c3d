"""Answers without a model: the same tools, chosen by the wording of the question."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.chat import tools
from agent.chat.intents import EARLIER, MORE, has, plain, plan
from agent.chat.line import LineFacts
from agent.chat.preferences import Preferences
from agent.chat.records import ChatTurn, Length, Lookup, TraceStep
from agent.chat.smalltalk import CAN_ANSWER, chat, recall, topic_words

SHOWN_NOTES = 3


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    steps: tuple[TraceStep, ...] = ()
    answered: bool = True


def draft(question: str, window: Sequence[ChatTurn], line: LineFacts, preferences: Preferences) -> Draft:
    words, length = plain(question), preferences.length
    notes = [item.text for item in preferences.notes]
    if recalled := recall(question, window, notes):
        return Draft(recalled)
    lookups: Sequence[Lookup]
    if has(EARLIER, words):
        earlier = next((turn.earlier for turn in reversed(window) if turn.earlier), None)
        if earlier is None:
            return Draft("Before what? Ask about the line, its alarms or its incidents first.")
        lookups = [earlier]
    elif has(MORE, words):
        lookups, length = next((turn.lookups for turn in reversed(window) if turn.lookups), ()), Length.DETAILED
    else:
        lookups = plan(line.catalogue, question)
    courtesy = chat(question)
    if courtesy and not (lookups and has("what|why|how|has|have|is|which|summar\\w+", words.replace("name is", ""))):
        return Draft(courtesy)
    if not lookups:
        return Draft(f"I cannot answer that without a language model. I can answer:\n{CAN_ANSWER}", answered=False)
    steps = tuple(tools.run(line, each.tool, each.arguments) for each in lookups)
    text = "\n\n".join(dict.fromkeys(step.finding.text(length) for step in steps))
    return Draft(text + _reminders(notes, f"{question} {text}", length), steps)


def _reminders(notes: Sequence[str], subject: str, length: Length) -> str:
    """The notes that bear on the answer come first, and a short answer carries no others."""
    topic = topic_words(subject)
    ranked = sorted(((len(topic & topic_words(note)), note) for note in reversed(notes)), key=lambda each: -each[0])
    shown = [note for shared, note in ranked if shared or length is not Length.SHORT][:SHOWN_NOTES]
    return "".join(f"\nYour note: {note}" for note in shown)
