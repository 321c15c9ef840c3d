"""What lasts of a person between conversations: their answer length and their notes.

They change only by the page's controls, or by a whole message in one of the forms here. Each change can be undone.
"""

import re
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from typing import Any

from agent import codec
from agent.guardrails import screen, unsafe_advice
from agent.memory.items import Item, ItemCache, ItemKind
from beltwatch.ask.replies import Length
from beltwatch.errors import BadInput

LENGTH_KEY = "length"
MAX_NOTES = 10
MAX_NOTE_CHARS = 200
LENGTHS = {length.value: length for length in Length} | {"brief": Length.SHORT, "long": Length.DETAILED}
HOW_TO_CHANGE = (
    'To change them, send one of these by itself: "remember that ...", "forget that ...", "forget my notes", '
    '"keep answers short" (or normal, or detailed), "clear my preferences", or "undo".'
)

Undo = dict[str, dict[str, Any] | None]  # by key, each item as it was before a change; None if there was none
Change = Callable[["Preferences"], str]  # makes a change, and says what it stored


class Preferences:
    """What is kept of one person. It follows them to every line."""

    def __init__(self, own: ItemCache, line: str, t: float) -> None:
        self.own, self._line, self._t = own, line, t

    @property
    def length(self) -> Length:
        item = self.own.get(ItemKind.PREFERENCE, LENGTH_KEY)
        return Length(item.body["length"]) if item else Length.NORMAL

    @property
    def notes(self) -> list[Item]:
        return [item for item in self.own.items(ItemKind.PREFERENCE) if item.key != LENGTH_KEY]

    @property
    def items(self) -> dict[str, Item]:
        return {item.key: item for item in self.own.items()}

    def set_length(self, length: Length) -> str:
        self._put(LENGTH_KEY, f"Answer length: {length}.", length=length.value)
        return f"answer length: {length}"

    def add_note(self, text: str) -> str:
        if not (text := " ".join(text.split())) or len(text) > MAX_NOTE_CHARS:
            raise BadInput(f"A note must have 1 to {MAX_NOTE_CHARS} characters; this one has {len(text):,}.")
        match = screen(text)
        if (match and match.stops) or unsafe_advice(text):
            raise BadInput("That note sets off a guardrail, so it is not kept.")
        if len(self.notes) >= MAX_NOTES and _key_of(text) not in self.items:
            raise BadInput(f"You have {MAX_NOTES} notes, which is the limit. Forget one first.")
        self._put(_key_of(text), "".join(char for char in text if char.isprintable()))
        return f"note: {text}"

    def forget(self, key: str) -> str:
        if key not in self.items:
            raise BadInput("You have no note in those words.")
        self.own.erase(ItemKind.PREFERENCE, key)
        return "erased: 1 note"

    def forget_notes(self) -> str:
        for note in self.notes:
            self.forget(note.key)
        return "erased: your notes"

    def clear(self) -> str:
        self.own.clear()
        return "cleared: everything of yours"

    def undo_to(self, before: dict[str, Item]) -> Undo:
        """What would bring back the items as they were before a change."""
        now = self.items
        changed = [key for key in before | now if before.get(key) != now.get(key)]
        return {key: codec.dump(before[key]) if key in before else None for key in changed}

    def undo(self, undo: Undo) -> None:
        for key, body in undo.items():
            if body:
                item = codec.load(Item, body)
                self.own.put(item.kind, key, item.text, item.body, item.source, item.t)
            else:
                self.own.erase(ItemKind.PREFERENCE, key)

    def _put(self, key: str, text: str, **body: str) -> None:
        """Keep a preference. A person has no clock, so it expires by that of the line on which it was set."""
        self.own.put(ItemKind.PREFERENCE, key, text, {"line": self._line, **body}, "said by this person", self._t)


def change_asked_for(message: str) -> Change | None:
    """The change that a whole message asks for, in a documented form. A question asks for none."""
    if "?" in message:
        return None
    request = re.sub(r"(?i)^please,? |,? please$", "", " ".join(message.split()).rstrip(".!"))
    if note := re.fullmatch(r"(?i)remember(?: that |: ?| (?=(?:i|my) ))(.+)", request):
        return partial(Preferences.add_note, text=note[1])
    if note := re.fullmatch(r"(?i)forget that (.+)", request):
        return partial(Preferences.forget, key=_key_of(note[1]))
    if length := re.fullmatch(rf"keep (?:your |my |the )?(?:answers|replies) ({'|'.join(LENGTHS)})", request.lower()):
        return partial(Preferences.set_length, length=LENGTHS[length[1]])
    if erasing := re.fullmatch(r"(?:forget|clear) my (notes|preferences)", request.lower()):
        return Preferences.forget_notes if erasing[1] == "notes" else Preferences.clear
    return None


def _key_of(note: str) -> str:
    return "note-" + sha256(note.casefold().rstrip(".").encode(errors="replace")).hexdigest()[:12]
