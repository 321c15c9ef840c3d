"""Small turns of phrase that many answers share, and the plain form in which questions are read."""

import re
from collections.abc import Sequence

from agent.tokens import one_line
from agent.words.messages import sentences

MAX_TEXT_BYTES = 160
KEPT_TOGETHER = (  # what would else be split at its punctuation
    (r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)\b", r"\1y\2y\3"),
    (r"\b(\d\d?)/(\d\d?)\b(?!/)", r"\1over\2"),
    (r"\b(\d\d?):(\d\d)(?::\d\d)?(?!\d)", r"\1h\2"),
    (r"(?<=\d)\.(?=\d)", "point"),
    (r"(?i)\b([ap])\.m\b\.?", r"\1m"),
    (r"#(?= of\b)", "number"),
    ("%", " percent"),
)


def plain(question: str) -> str:
    """Lower-case words with slips mended, as the guardrails read them. 6:30 is `6h30`, and 1.5 is `1point5`."""
    for pattern, kept in KEPT_TOGETHER:
        question = re.sub(pattern, kept, question)
    return " , ".join(sentences(question))


def as_typed(words: str) -> str:
    """Plain words with their numbers as people write them."""
    words = re.sub(r"\b(\d{4})y(\d\d?)y", r"\1-\2-", words)
    return re.sub(r"(?<=\d)(h|point|over)(?=\d)", lambda found: {"h": ":", "point": ".", "over": "/"}[found[1]], words)


def has(pattern: str, words: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", words) is not None


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Words from a file or a person, marked off from our own."""
    return '"' + one_line(text, MAX_TEXT_BYTES).replace('"', "'") + '"'


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the capitals of a name further on."""
    return text[:1].upper() + text[1:]


def joined(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
