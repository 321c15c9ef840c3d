"""The one check that an opinion must pass before it counts, whether it comes from a model or a plug-in."""

from agent.guardrails import unsafe_advice
from agent.memory.context import Context
from agent.tokens import one_line
from agent.verdicts import CONFIRMED_AT, UNKNOWN, Opinion, Stage


def objection_to(opinion: Opinion, context: Context) -> str | None:
    """Why this opinion of `context` cannot be accepted, as a clause. None if it can."""
    for cause in (opinion.cause, opinion.also, *(candidate.cause for candidate in opinion.candidates)):
        if cause and cause != UNKNOWN and cause not in context.catalogue.causes:
            return f"{one_line(cause, 40)!r} is not a known cause"
    if not opinion.cause and opinion.stage.calls_for_advice:
        return f"the stage {opinion.stage} needs a cause"
    if not 0 <= opinion.confidence <= 1:
        return f"its confidence must be from 0 to 1, not {opinion.confidence}"
    if opinion.stage is Stage.CONFIRMED and opinion.confidence < CONFIRMED_AT:
        return f"the stage confirmed needs a confidence of {CONFIRMED_AT} or more, not {opinion.confidence}"
    if unseen := set(opinion.evidence) - context.observation_ids:
        return f"it cites observation #{one_line(str(min(unseen)), 20)}, which was not in its context"
    if unseen := set(opinion.episodes) - {episode.incident for episode in context.episodes}:
        return f"it cites incident {min(unseen)}, which was not in its context"
    return unsafe_advice(opinion.text)
