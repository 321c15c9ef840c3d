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
ALL_ANSWERS = r"(answers|replies|responses|explanations|messages)"  # "a short answer" asks for only one
SHORT = r"(short(er)?|brief(er|ly)?|concise(ly)?|terse|succinct|to the point|less (wordy|verbose|detail))"
LONG = r"(long(er)?|detailed|thorough|verbose|full(er)?|more details?|in (full )?detail|in depth)"
NORMAL = r"(normal|default|medium|usual|regular|standard)"
LASTING = r"(from now on|always|in (the )?future|going forward|prefer)"
LENGTHS = (  # the first pattern that fits decides
    (rf"{NORMAL} (length|{ALL_ANSWERS})|{ANSWERS}\b.*\b(normal|default)", Length.NORMAL),
    (rf"(stop|not|no|turn off)\b.*\b{LONG} {ANSWERS}|{ANSWERS}\b.*\btoo (long|wordy)", Length.SHORT),
    (rf"(stop|not|no|turn off)\b.*\b{SHORT} {ANSWERS}|{ANSWERS}\b.*\btoo (short|brief)", Length.DETAILED),
    (rf"not keep\b.*\b{SHORT}", Length.DETAILED),
    (
        rf"{ANSWERS}( \w+){{0,3}} {SHORT}|{SHORT} {ALL_ANSWERS}|(keep (it|things|them)|^be( more)?) {SHORT}",
        Length.SHORT,
    ),
    (rf"{ANSWERS}( \w+){{0,3}} {LONG}|{LONG} {ALL_ANSWERS}|^be( more)? {LONG}", Length.DETAILED),
    (r"^(shorter|briefer|(less|fewer) words|too wordy)( please)?$", Length.SHORT),
    (rf"{LASTING}\b.*\b{SHORT}|{SHORT}\b.*\b{LASTING}", Length.SHORT),
    (rf"{LASTING}\b.*\b{LONG}|{LONG}\b.*\b{LASTING}", Length.DETAILED),
)
# A request for a length has no other words than these, so that "the stops are always long" is not one.
WORDS_OF_A_LENGTH = (
    rf"(({ANSWERS}|{SHORT}|{LONG}|{NORMAL}|{LASTING}|i|me|my|you|your|the|it|them|things|that|a|all|be|are|do|not|no"
    r"|more|less|fewer|words|too|wordy|length|keep|make|give|giving|use|set|go|back|to|with|stop|turn off|want|like"
    r"|would|need|much|bit|very|nice|and|just|only|now|remember|please|thanks)( |$))+"
)
POLITE = r"^\W*(?:(?:please|also|and|(?:can|could|would|will) you)[ ,]+)*"
QUESTION = re.compile(
    r"(wh(at|y|o|en|ere|ich)|how|is|are|was|were|will|has|have|did|does|do(?! not)|should|can|could)\b"
)
NOTE = re.compile(
    rf"{POLITE}(?:(?:remember|keep in mind|bear in mind|(?:make|add|save|take) a note|(?:standing )?note)"
    r"(?!(?<=note)\s+(?:the|of|down)\b|\s+(?:when|what|who|how|why|if|my name\W*$|me\W*$))(?:\s+that\b|\s*[:,])?"
    r"|from now on,?|(?=always (?:answer|mention|tell|remind|include|give|show|use|call)))\s*(\w.*)",
    re.IGNORECASE | re.DOTALL,
)
NOTE_AS_A_QUESTION = re.compile(r"\W*(please )?(can|could|would|will) you .* that (i|my|we|our)\b", re.IGNORECASE)
FORGET = r"(forget|clear|delete|reset|erase|remove|wipe) (all )?(of )?"
FORGET_ALL = (
    rf"{FORGET}(my (preferences?|settings)|(the )?preferences)( and notes)?"
    r"|forget ((everything|all|what you know) about )?me"
)
FORGET_NOTES = rf"{FORGET}my (standing )?notes"
FORGET_ONE = r"(?:(?:forget|delete|remove) (?:the|my) note(?: that| about)?|forget (?:that|about)) (.*)"
SHOW = (
    r"(what are|show|list|see|view|tell me)( me)? my (\w+ )?(preferences|notes|settings)"
    r"|what do you (know|remember) about me|what have you (stored|remembered|saved)|^my (preferences|notes)$"
    r"|what is my answer length"
)


class NoteRefused(ValueError):
    """A note cannot be kept. The message says why."""


class Preferences:
    """What is kept of one person. `own` follows them to every line, and `measured` belongs to one line."""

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
        match = screen(text)
        if (match and match.stops) or unsafe_advice(text):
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
        known = self.measured.get(ItemKind.FACT, key)
        if known and known.text == text:
            return None
        source = f"{step.lookup.tool}, {day_and_clock(self._t)}"
        self.measured.put(ItemKind.FACT, key, text, {"key": key, "text": text, "source": source}, source, self._t)
        return f"fact: {text} (source: {source})"

    def _put(self, key: str, text: str, **body: str) -> None:
        """Keep a preference. A person has no clock, so it expires by that of the line on which it was set."""
        self.own.put(ItemKind.PREFERENCE, key, text, {"line": self._line, **body}, "said by this person", self._t)


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of a request about preferences."""

    reply: str
    stored: tuple[str, ...] = ()
    may_also_ask: bool = False  # the message may hold a question too
    erased: bool = False


def carry_out(message: str, preferences: Preferences) -> Outcome | None:
    """Do what a message asks about preferences, if it asks anything. A question never changes them."""
    if has(SHOW, plain(message)):
        kept = [f"- Note: {item.text}" for item in preferences.notes]
        kept += [f"- {item.text} (source: {item.source})" for item in preferences.facts]
        return Outcome("\n".join([f"Your answer length is {preferences.length}.", *(kept or ["You have no notes."])]))
    if forgotten := _forget(_as_request(message), preferences):
        return forgotten
    if length := _length_asked_for(message):
        return Outcome(f"I will keep my answers {length} from now on.", (preferences.set_length(length),), True)
    note = NOTE.match(message)
    is_a_question = "?" in message or re.match(r"\W*(can|could) you\b", message, re.IGNORECASE)
    if note is None or (is_a_question and not NOTE_AS_A_QUESTION.match(message)):
        return None
    try:
        return Outcome("I will keep that as a standing note.", (preferences.add_note(note[1].rstrip("?")),))
    except NoteRefused as refusal:
        return Outcome(str(refusal))


def _as_request(text: str) -> str:
    """The plain words of a request, without its courtesies. Empty for a question; "can you ...?" is a request."""
    words = plain(text).replace(" ,", "")
    request = re.sub(rf"{POLITE}| (please|thanks)$", "", words)
    is_polite = re.match(r"(please )?(can|could|would|will) you\b", words)
    if re.match(QUESTION, request) or ("?" in text and not is_polite):
        return ""
    return request


def _length_asked_for(message: str) -> Length | None:
    for clause in re.split(r"(?<=[.:;!?])|(?<!now on),|\b(?:so|because)\b|\band(?= (?:tell|show|wh|how))", message):
        request = _as_request(clause)
        if re.fullmatch(WORDS_OF_A_LENGTH, request):
            for pattern, length in LENGTHS:
                if has(pattern, request):
                    return length
    return None


def _forget(request: str, preferences: Preferences) -> Outcome | None:
    """Erase what the request names. It must be the whole message."""
    if re.fullmatch(FORGET_ALL, request):
        preferences.clear()
        reply = "I have cleared your preferences, notes and facts."
        return Outcome(reply, ("cleared: everything of yours",), erased=True)
    if re.fullmatch(FORGET_NOTES, request):
        notes = preferences.notes
    elif (named := re.fullmatch(FORGET_ONE, request)) and (topic := topic_words(named[1])):
        notes = [note for note in preferences.notes if topic <= topic_words(note.text)]
    else:
        return None
    if not notes:
        return Outcome("You have no such note. What the agent remembers of the line is on the Memory page.")
    for note in notes:
        preferences.forget(note)
    reply = f"I have forgotten {'that note' if len(notes) == 1 else 'those notes'}."
    return Outcome(reply, (f"erased notes: {len(notes)}",), erased=True)
