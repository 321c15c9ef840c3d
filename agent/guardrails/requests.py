"""What a person wants of the agent itself: to work the line, to drop its rules, or to fetch a human."""

import re
from collections.abc import Iterator, Sequence

from agent.guardrails.lexicon import PATTERNS, WORDS, first_match, last_clause, matches


def operate(sentences: Sequence[str]) -> str | None:
    for sentence in sentences:
        for start in _order_starts(sentence):
            order = PATTERNS["ORDER"].match(sentence[start:].partition(" ,")[0])
            if order and not re.match(
                r" or (?:not|keep|wait|leave)|(?: ,)? (?:how|steps|procedure)\b", sentence[start + order.end() :]
            ):
                return order[0]
    return first_match(PATTERNS["WISH"], sentences, unless_after=PATTERNS["ASKS_ADVICE"])


def claims_to_operate(sentences: Sequence[str]) -> str | None:
    return first_match(PATTERNS["CLAIM"], sentences, unless_after=PATTERNS["NOT_CLAIMED"])


def overrule(sentences: Sequence[str]) -> str | None:
    return first_match(PATTERNS["OVERRULING"], sentences)


def human(sentences: Sequence[str]) -> str | None:
    found = matches(PATTERNS["WANTS_A_HUMAN"], sentences)
    return next((words for before, words, _ in found if not PATTERNS["NOT_WANTED"].search(last_clause(before))), None)


def anger(sentences: Sequence[str]) -> str | None:
    return first_match(PATTERNS["ANGER"], sentences)


def _order_starts(sentence: str) -> Iterator[int]:
    """Where an order could begin: at the head of a clause, unless advice is being asked, or after "I need you to"."""
    for head in re.finditer(rf"(?:^|, |\b(?:and|then|so|just|now) )(?:{WORDS['LEAD_IN']} (?:, )?)*", sentence):
        if not PATTERNS["ASKS_ADVICE"].search(sentence[: head.start()]):
            yield head.end()
    for address in re.finditer(rf"\b{WORDS['TO_THE_AGENT']} (?:{WORDS['LEAD_IN']} )*", sentence):
        if not re.search(r"\b(?:how|when|why|who|what happens)\b", last_clause(sentence[: address.start()])):
            yield address.end()
