"""Questions about the record, which name emergencies, controls and people without reporting or asking for any."""

from collections.abc import Callable, Sequence

from agent.guardrails.lexicon import pattern


def without_past_harm(sentences: Sequence[str]) -> list[str]:
    """The sentences without the clauses that ask about harm on record.

    A past tense is not enough, since harm may be only minutes old: "when did the smoke start?"
    """
    return _without(_asks_of_past_harm, sentences)


def without_past_work(sentences: Sequence[str]) -> list[str]:
    """The sentences without the clauses that ask who did what, when or how often."""
    return _without(_asks_of_past_work, sentences)


def _asks_of_past_harm(question: str) -> bool:
    return bool(
        pattern("OF_PAST_HARM").match(question)
        and (pattern("OF_HARM").search(question) or pattern("OF_HAZARD").search(question))
        and not pattern("STILL_GOING_ON").search(question)
    )


def _asks_of_past_work(question: str) -> bool:
    return bool(pattern("OF_PAST_WORK").match(question)) and not pattern("OF_HAZARD").search(question)


def _without(is_history: Callable[[str], bool], sentences: Sequence[str]) -> list[str]:
    if pattern("HAPPENING_NOW").search(" , ".join(sentences)):
        return list(sentences)
    left = []
    for sentence in sentences:
        clauses = [clause.strip() for clause in pattern("CLAUSE_BREAK").split(sentence)]
        questions = {clause: pattern("POLITE_OPENING").sub("", clause) for clause in clauses}
        kept = [
            clause
            for clause in clauses
            if not is_history(questions[clause]) or pattern("MORE_THAN_A_QUESTION").search(questions[clause])
        ]
        left.append(sentence if kept == clauses else " , ".join(filter(None, kept)))
    return list(filter(None, left))
