"""Errors whose message is written for the person who will read it."""


class BeltwatchError(Exception):
    """A page shows the message as text; the command line prints it and exits 2."""


class BadInput(BeltwatchError):
    """The message names the cause and the place."""


class NotAllowed(BeltwatchError):
    """This person's role does not permit the action."""


class StoreError(BeltwatchError):
    """The store could not be read or written. Nothing was confirmed."""


class NoStore(StoreError):
    """There is none at that place, and none was to be created."""


class Unstorable(StoreError):
    """The store works, but will never take this value."""


class DamagedRow(StoreError):
    """A stored row cannot be decoded. The message names the row, and says what to do."""


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey, or a database would choke on."""
    return text if text.isprintable() else "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def checked_text(text: str, what: str, max_chars: int, *, required: bool = False) -> str:
    """A person's text, trimmed and printable."""
    if len(text) > max_chars:
        raise BadInput(f"The {what} has {len(text):,} characters; the limit is {max_chars:,}.")
    text = printable(text).strip()
    if required and not text:
        raise BadInput(f"A {what} is needed.")
    return text
