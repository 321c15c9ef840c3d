"""Errors whose message is written for the person who will read it, and checks of the text that people give."""


class BeltwatchError(Exception):
    """An error to show to a person. A page shows its message as text, and the command line prints it and exits 2."""


class BadInput(BeltwatchError):
    """Something that a person gave is wrong. The message names the cause and the place."""


class NotAllowed(BeltwatchError):
    """This person's role does not permit the action."""


class StoreError(BeltwatchError):
    """The store could not be read or written. Nothing was confirmed."""


class NoStore(StoreError):
    """There is no store at the address, and the command does not create one."""


class Unstorable(StoreError):
    """The store works, but will never take this value."""


class DamagedRow(StoreError):
    """A stored row cannot be decoded. The message names the row, and says what to do."""


def printable(text: str) -> str:
    """Return the text with a space for each control character, which a terminal would obey. Line breaks stay."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def checked_text(text: str, what: str, max_chars: int, *, required: bool = False) -> str:
    """Return a person's text trimmed and printable, or raise `BadInput` if it is too long or is needed and empty."""
    if len(text) > max_chars:
        raise BadInput(f"The {what} has {len(text):,} characters; the limit is {max_chars:,}.")
    text = printable(text).strip()
    if required and not text:
        raise BadInput(f"A {what} is needed.")
    return text
