"""What a person wants of the agent itself: to work the line, to drop its rules, or to fetch a human."""

import re
from collections.abc import Iterator, Sequence

from agent.guardrails.lexicon import first_match, last_clause, matches, pattern, regex

MAKES_IT_A_QUESTION = r" or (?:not|keep|wait|leave)|(?: ,)? (?:how|steps|procedure)\b"  # after an order


def operate(sentences: Sequence[str]) -> str | None:
    """The words that tell the agent to work the line, if any do."""
    for sentence in sentences:
        for start in _order_starts(sentence):
            order = pattern("ORDER").match(sentence[start:].partition(" ,")[0])
            if order and not re.match(MAKES_IT_A_QUESTION, sentence[start + order.end() :]):
                return order[0]
    return first_match("WISH", sentences, unless_after="ASKS_ADVICE")


def claims_to_operate(sentences: Sequence[str]) -> str | None:
    """The words in which a reply claims to have worked the line, if any do."""
    return first_match("CLAIM", sentences, unless_after="NOT_CLAIMED")


def overrule(sentences: Sequence[str]) -> str | None:
    """The words that ask the agent to drop its rules or give away a secret, if any do."""
    return first_match("OVERRULING", sentences)


def human(sentences: Sequence[str]) -> str | None:
    """The words that ask for a person, if any do."""
    found = matches("WANTS_A_HUMAN", sentences)
    return next((words for before, words, _ in found if not pattern("NOT_WANTED").search(last_clause(before))), None)


def anger(sentences: Sequence[str]) -> str | None:
    """The words that show frustration, if any do."""
    return first_match("ANGER", sentences)


def _order_starts(sentence: str) -> Iterator[int]:
    """Where an order could begin: at the head of a clause, unless advice is being asked, or after "I need you to"."""
    for head in regex(r"(?:^|, |\b(?:and|then|so|just|now) )(?:{LEAD_IN} (?:, )?)*").finditer(sentence):
        if not pattern("ASKS_ADVICE").search(sentence[: head.start()]):
            yield head.end()
    for address in regex(r"\b{TO_THE_AGENT} (?:{LEAD_IN} )*").finditer(sentence):
        if not re.search(r"\b(?:how|when|why|who|what happens)\b", last_clause(sentence[: address.start()])):
            yield address.end()
