"""Counting tokens offline, and keeping outside text to a size that can be counted on."""

import json
from collections.abc import Iterable

MESSAGE_OVERHEAD_TOKENS = 4


def estimate_tokens(text: str) -> int:
    """A text's tokens, as its UTF-8 bytes / 3, rounded up. The usual / 4 undercounts alarm text by a quarter."""
    return (len(text.encode(errors="replace")) + 2) // 3


def message_tokens(text: str) -> int:
    return estimate_tokens(text) + MESSAGE_OVERHEAD_TOKENS


def schema_tokens_for(causes: Iterable[str]) -> int:
    """The tokens that these causes add to the schema of a model's reply."""
    return sum(estimate_tokens(f"{json.dumps(cause, ensure_ascii=False)},") for cause in causes)


def one_line(text: str, max_bytes: int) -> str:
    """Outside text as one short printable line, so that it cannot pose as another entry of a prompt."""
    if not text.isprintable():
        text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    encoded = text.encode()
    return text if len(encoded) <= max_bytes else encoded[: max_bytes - 3].decode(errors="ignore") + "..."
