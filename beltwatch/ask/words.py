"""Small turns of phrase that many answers share, and the plain form in which questions are read."""

import re
from collections.abc import Sequence

from agent.tokens import one_line
from agent.words import whole_words
from agent.words.messages import sentences
from beltwatch.reports.wording import counted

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
    """A question as plain words, as the guardrails read it, except that 6:30 is `6h30` and 1.5 is `1point5`."""
    for pattern, kept in KEPT_TOGETHER:
        question = re.sub(pattern, kept, question)
    return " , ".join(sentences(question))


def as_typed(words: str) -> str:
    """Plain words with their numbers written as people write them again."""
    words = re.sub(r"\b(\d{4})y(\d\d?)y", r"\1-\2-", words)
    return re.sub(r"(?<=\d)(h|point|over)(?=\d)", lambda found: {"h": ":", "point": ".", "over": "/"}[found[1]], words)


def has(pattern: str, words: str) -> bool:
    """Whether the pattern matches whole words."""
    return re.search(whole_words([pattern]), words) is not None


def count_of(count: int, noun: str) -> str:
    """Such as `no alarms`, `1 alarm` or `2 alarms`."""
    return counted(count, noun) if count else f"no {noun}s"


def quoted(text: str) -> str:
    """Text from a file or a person, cut to one line and put in quotes."""
    return '"' + one_line(text, MAX_TEXT_BYTES).replace('"', "'") + '"'


def joined(items: Sequence[str], last: str = "and") -> str:
    """Such as `a, b and c`."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
