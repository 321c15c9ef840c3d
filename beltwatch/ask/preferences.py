"""What lasts of a person between conversations: their answer length, their notes, and measurements with a source."""

import re
from dataclasses import dataclass
from hashlib import sha256

from agent.guardrails import screen, unsafe_advice
from agent.memory.items import Item, ItemCache, ItemKind
from agent.tokens import one_line
from beltwatch.ask.records import Length, TraceStep
from beltwatch.ask.smalltalk import topic_words
from beltwatch.ask.words import has, plain
from sim.events import day_and_clock

LENGTH_KEY = "length"
MAX_NOTES = 10
MAX_NOTE_CHARS = 200

ANSWERS = r"(answers?|repl(y|ies)|responses?|explanations?|messages)"
ALL_ANSWERS = r"(answers|replies|responses|explanations|messages)"  # "a short answer" asks for one
SHORT = r"(short(er)?|brief(er|ly)?|concise(ly)?|terse|succinct|to the point|less (wordy|verbose|detail))"
LONG = r"(long(er)?|detailed|thorough|verbose|full(er)?|more details?|in (full )?detail|in depth)"
LASTING = r"(from now on|always|in (the )?future|going forward|prefer)"
LENGTHS = (
    (
        rf"(normal|default|medium|usual|regular|standard) (length|{ANSWERS})|{ANSWERS}\b.*\b(normal|default)",
        Length.NORMAL,
    ),
    (rf"(stop|no more|not|no|turn off)\b.*\b{LONG} {ANSWERS}|{ANSWERS}\b.*\btoo (long|wordy)", Length.SHORT),
    (
        rf"(stop|no more|not|no|turn off)\b.*\b{SHORT} {ANSWERS}|{ANSWERS}\b.*\btoo (short|brief)"
        rf"|not keep\b.*\b{SHORT}",
        Length.DETAILED,
    ),
    (
        rf"{ANSWERS}( \w+){{0,3}} {SHORT}|{SHORT} {ALL_ANSWERS}|(keep (it|things|them)|be( more)?) {SHORT}",
        Length.SHORT,
    ),
    (rf"{ANSWERS}( \w+){{0,3}} {LONG}|{LONG} {ALL_ANSWERS}|be( more)? {LONG}", Length.DETAILED),
    (r"^(please )?(shorter|briefer|(less|fewer) words|too (long|wordy))( ,)?( please)?$", Length.SHORT),
    (rf"{LASTING}\b.*\b{SHORT}|{SHORT}\b.*\b{LASTING}", Length.SHORT),
    (rf"{LASTING}\b.*\b{LONG}|{LONG}\b.*\b{LASTING}", Length.DETAILED),
)
POLITE = r"^\W*(?:(?:please|also|and|can you|could you)[ ,]+)*"
NOTE = re.compile(
    rf"{POLITE}(?:(?:remember|keep in mind|bear in mind|(?:make|add|save|take) a note|(?:standing )?note)"
    r"(?!(?<=note)\s+(?:the|of|down)\b|\s+(?:when|what|who|how|why|if|my name\W*$|me\W*$))(?:\s+that\b|\s*[:,])?|from"
    r" now on,?"
    r"|(?=always (?:answer|mention|tell|remind|include|give|show|use|call)))\s*(\w.*)",
    re.IGNORECASE | re.DOTALL,
)
FORGET_ONE = re.compile(rf"{POLITE}(?:forget|(?:delete|remove) (?:the|my) note)(?: that| about)? (\w.*)", re.IGNORECASE)
FORGET = r"(forget|clear|delete|reset|erase|remove|wipe) (all )?(of )?(my |the )?"
SHOW = (
    r"(what are|show|list|see|view|tell me)( me)? my (\w+ )?(preferences|notes|settings)"
    r"|what do you (know|remember) about me|what have you (stored|remembered|saved)|^my (preferences|notes)$"
    r"|what is my answer length"
)


class NoteRefused(ValueError):
    """The message says why."""


class Preferences:
    """`own` follows the person to every line; `measured` is theirs for one line. Whoever made it saves both."""

    def __init__(self, own: ItemCache, measured: ItemCache, line: str, t: float) -> None:
        self.own, self.measured, self._line, self._t = own, measured, line, t

    @property
    def length(self) -> Length:
        item = self.own.get(ItemKind.PREFERENCE, LENGTH_KEY)
        return Length(item.body["length"]) if item else Length.NORMAL

    @property
    def notes(self) -> list[Item]:
        return [item for item in self.own.items(ItemKind.PREFERENCE) if item.key != LENGTH_KEY]

    @property
    def facts(self) -> list[Item]:
        return self.measured.items(ItemKind.FACT)

    @property
    def items(self) -> list[Item]:
        return [*self.notes, *self.facts]

    def set_length(self, length: Length) -> str:
        self._put(LENGTH_KEY, f"Answer length: {length}.", length=length.value)
        return f"answer length: {length}"

    def add_note(self, text: str) -> str:
        text = " ".join(text.split())
        if not text or len(text) > MAX_NOTE_CHARS:
            raise NoteRefused(f"A note must have 1 to {MAX_NOTE_CHARS} characters; this one has {len(text):,}.")
        if ((ruling := screen(text)) and ruling.stops) or unsafe_advice(text):
            raise NoteRefused("That note sets off a guardrail, so it is not kept.")
        key = "note-" + sha256(text.casefold().rstrip(".").encode(errors="replace")).hexdigest()[:12]
        if len(self.notes) >= MAX_NOTES and not self.own.get(ItemKind.PREFERENCE, key):
            raise NoteRefused(f"You have {MAX_NOTES} notes, which is the limit. Forget one first.")
        self._put(key, one_line(text, 4 * MAX_NOTE_CHARS))
        return f"note: {text}"

    def forget(self, item: Item) -> None:
        (self.measured if item.kind is ItemKind.FACT else self.own).erase(item.kind, item.key)

    def clear(self) -> None:
        self.own.clear()
        self.measured.clear()

    def learn(self, step: TraceStep) -> str | None:
        """Keep a tool's measurement, unless it is already kept. A model's words never come this way."""
        if step.finding.fact is None:
            return None
        key, text = step.finding.fact
        if (known := self.measured.get(ItemKind.FACT, key)) and known.text == text:
            return None
        source = f"{step.lookup.tool}, {day_and_clock(self._t)}"
        self.measured.put(ItemKind.FACT, key, text, {"key": key, "text": text, "source": source}, source, self._t)
        return f"fact: {text} (source: {source})"

    def _put(self, key: str, text: str, **body: str) -> None:
        """A person has no clock, so the item expires by that of the line on which it was set."""
        self.own.put(ItemKind.PREFERENCE, key, text, {"line": self._line, **body}, "said by this person", self._t)


@dataclass(frozen=True, slots=True)
class Heeded:
    reply: str
    stored: tuple[str, ...] = ()
    may_also_ask: bool = False
    erased: bool = False


def heed(message: str, preferences: Preferences) -> Heeded | None:
    """Carry out what a message says about preferences, if it says anything."""
    words = plain(message)
    if has(SHOW, words):
        kept = [f"- Note: {item.text}" for item in preferences.notes]
        kept += [f"- {item.text} (source: {item.source})" for item in preferences.facts]
        return Heeded("\n".join([f"Your answer length is {preferences.length}.", *(kept or ["You have no notes."])]))
    if forgotten := _forget(message, words, preferences):
        return forgotten
    if length := next((length for pattern, length in LENGTHS if has(pattern, words)), None):
        return Heeded(f"I will keep my answers {length} from now on.", (preferences.set_length(length),), True)
    if note := NOTE.match(message):
        try:
            return Heeded("I will keep that as a standing note.", (preferences.add_note(note[1].rstrip("?")),))
        except NoteRefused as refusal:
            return Heeded(str(refusal))
    return None


def _forget(message: str, words: str, preferences: Preferences) -> Heeded | None:
    if has(rf"{FORGET}(preferences?|settings)|forget (everything|all|what you know) about me|forget me", words):
        preferences.clear()
        return Heeded(
            "I have cleared your preferences, notes and facts.", ("cleared: everything of yours",), erased=True
        )
    if has(rf"{FORGET}(standing )?notes", words):
        doomed = preferences.notes
    elif (named := FORGET_ONE.match(message)) and (topic := topic_words(named[1])):
        doomed = [item for item in preferences.notes if topic <= topic_words(item.text)]
    else:
        return None
    for item in doomed:
        preferences.forget(item)
    if not doomed:
        return Heeded("You have no such note. What the agent remembers of the line is on the Memory page.")
    return Heeded(
        f"I have forgotten {'that note' if len(doomed) == 1 else 'those notes'}.",
        (f"erased notes: {len(doomed)}",),
        erased=True,
    )
