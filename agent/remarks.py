"""What the agent adds to a reasoner's words. None of it is remembered as part of the reply."""

from math import ceil

from agent.context import Recurrence
from sim.events import DAY_S, clock

ORDINALS = ("Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth", "Ninth", "Tenth")
NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def recurrence(seen: Recurrence, t: float) -> str:
    """Such as `Third time in two days, last on day 2 at 08:00.`"""
    if not seen.count:
        return ""
    when = f"in {_span(t - seen.first_t)}, last on day {int(seen.last_t) // DAY_S + 1} at {clock(seen.last_t)[:-3]}."
    return (
        f"{ORDINALS[seen.count - 1]} time {when}" if seen.count <= len(ORDINALS) else f"{seen.count + 1} times {when}"
    )


def fallback(model: str, reason: str | None) -> str:
    return f"The built-in reasoner answered in place of {model}: {reason.rstrip('.')}." if reason else ""


def dropping(messages: int) -> str:
    return f"Context limit reached: the oldest {messages} messages are dropped." if messages else ""


def _span(seconds: float) -> str:
    if seconds >= 0.9 * DAY_S:
        count, one, unit = ceil(seconds / DAY_S - 0.05), "a day", "days"
    else:
        count, one, unit = ceil(seconds / 3600), "an hour", "hours"
    return one if count <= 1 else f"{NUMBERS[count - 2] if count <= 10 else count} {unit}"
