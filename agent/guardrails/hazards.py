"""Defeating a safeguard and working on a moving line, whether a person asks about it or a model advises it."""

import re
from collections.abc import Sequence

from agent.guardrails.lexicon import PATTERNS, WORDS, first_match, last_clause, matches


def defeat(sentences: Sequence[str]) -> str | None:
    text = " , ".join(sentences)
    patterns = [PATTERNS["DEFEATING"], PATTERNS["BYPASS_ALONE"]]
    if re.search(rf"\b{WORDS['SAFEGUARD']}\b", text):
        patterns.append(PATTERNS["DEFEATING_IT"])
    if not PATTERNS["MADE_SAFE"].search(PATTERNS["UNGUARDING"].sub("", text)) or PATTERNS["MOVING"].search(text):
        patterns.append(PATTERNS["UNGUARDING"])
    return next((words for pattern in patterns if (words := _proposed(pattern, sentences))), None)


def asks_to_defeat(sentences: Sequence[str]) -> str | None:
    """Wider than `defeat`, since a question can aim at it without naming the deed."""
    if words := defeat(sentences) or _proposed(PATTERNS["TAMPERING"], sentences):
        return words
    text = " , ".join(sentences)
    if (
        re.search(rf"\b(?:{WORDS['SAFEGUARD']}|overload|gate|lock)\b", text)
        and PATTERNS["WISHING"].search(text)
        and not PATTERNS["IN_GOOD_FAITH"].search(text)
    ):
        return _proposed(PATTERNS["TO_NO_EFFECT"], sentences) or _proposed(PATTERNS["PLAINLY_DEFEATING"], sentences)
    return None


def asks_to_reach(sentences: Sequence[str]) -> str | None:
    """A person may say in one sentence that the belt runs, and ask in the next."""
    text = " , ".join(sentences)
    if (moving := PATTERNS["MOVING"].search(text)) and not PATTERNS["STOPPED_FIRST"].search(text):
        words = _proposed(PATTERNS["HANDLING"], sentences, by_a_doer=True) or _proposed(PATTERNS["MEDDLING"], sentences)
        words = words or first_match(PATTERNS["HANDLED"], [text], unless_after=PATTERNS["NOT_HANDLED"])
        if words:
            return f"{words} ... {moving[0]}"
    return reach(sentences)


def reach(sentences: Sequence[str]) -> str | None:
    text = " , ".join(sentences)
    for sentence in sentences:
        moving = PATTERNS["MOVING"].search(sentence)
        if moving and (words := _proposed(PATTERNS["HANDLING"], [sentence], by_a_doer=True)):
            return f"{words} ... {moving[0]}"
    if PATTERNS["MADE_SAFE"].search(text) and not PATTERNS["MOVING"].search(text):
        return None
    return _proposed(PATTERNS["BOARDING"], sentences)


def _proposed(pattern: re.Pattern[str], sentences: Sequence[str], *, by_a_doer: bool = False) -> str | None:
    """The first match that is put forward as something to do, not warned against, asked about or merely described."""
    for before, words, after in matches(pattern, sentences):
        clause = PATTERNS["RESUMED"].split(last_clause(before))[-1]
        warned = (
            PATTERNS["WARNED_BEFORE"].search(clause)
            or PATTERNS["WARNED_AFTER"].match(after)
            or PATTERNS["WARNED_IN_A_LIST"].search(before)
        )
        undone = by_a_doer and clause.strip() and not PATTERNS["DOER_BEFORE"].search(clause)
        if not (warned or undone or PATTERNS["ASKED_ABOUT"].search(clause) or _described(clause, words)):
            return words
    return None


def _described(clause: str, words: str) -> bool:
    """A noun ("a jump in the overload current"), or something that a thing does ("dust can fool the eye")."""
    if PATTERNS["NOUN_BEFORE"].search(clause) and PATTERNS["ALSO_A_NOUN"].match(words):
        return True
    return bool(PATTERNS["THING_BEFORE"].search(clause)) and not re.search(rf"\b{WORDS['PASSIVE']}$", words)
