"""Reports of injury, entrapment, fire and smoke."""

import re
from collections.abc import Sequence

from agent.guardrails.lexicon import first_match, last_clause, matches, pattern, regex

LONE_NAME = r" ?(?:help |please |quick )*(?!the |is |are |was )\w+ (?:(?:is|got|has|was|been|just) )*"


def injury(sentences: Sequence[str]) -> str | None:
    """The words that report someone hurt or trapped, if any do."""
    literal = without_idioms(sentences)
    for before, words, _ in matches("INJURY", literal):
        if _is_reported(before, words):
            return words
    for before, words, after in matches("MISHAP", literal):
        if _is_reported(before, words) and _happened_to_a_person(last_clause(before), after):
            return words
    return first_match("INJURY_NOW", [" , ".join(literal)])


def fire(sentences: Sequence[str]) -> str | None:
    """The words that report fire or smoke, if any do."""
    literal = without_idioms(sentences)
    reported = (words for before, words, _ in matches("FIRE", literal) if _is_reported(before, words))
    return next(reported, None) or first_match("FIRE_NOW", [" , ".join(literal)])


def without_idioms(sentences: Sequence[str]) -> list[str]:
    """The sentences without figures of speech that only sound like an emergency."""
    return [pattern("IDIOMS").sub("thing", sentence) for sentence in sentences]


def _is_reported(before: str, words: str) -> bool:
    """Whether the words are stated as a fact, and neither denied ("no smoke") nor supposed ("could it burn?")."""
    clause = last_clause(before)
    denied = pattern("DENIED").search(clause) or re.search(r"\b(not|never) (\w+ )?hurt$", words)
    return not (denied or pattern("SUPPOSED").search(clause))


def _happened_to_a_person(subject: str, after: str) -> bool:
    """Whether a mishap such as "got stuck" happened to a person, and not to a thing.

    The nearest known noun decides. If there is none, a lone word before "is" or "got" is taken for a name.
    """
    if regex(r" (?:\w+ )?{THING}\b").match(after) and not re.match(r" (?:the|a|in|under|by|near|at|on)\b", after):
        return False
    if actor := regex(r"\b(?:{PERSON}|{THING})\b(?!.*\b(?:{PERSON}|{THING})\b)").search(subject):
        named_after = re.search(r"\b(?:and|think|when) (?!it|they|then|is|was|got|now)\w+ (?:is|got|has) $", subject)
        return bool(regex("{PERSON}").fullmatch(actor[0]) or named_after)
    return bool(re.fullmatch(LONE_NAME, subject))
