"""Numbers and times as pages say them."""

from datetime import datetime

from agent import durations
from sim.events import FieldCheck


def check_needs(check: FieldCheck) -> str:
    """Such as `2 min, locked out`."""
    state = ", locked out" if check.needs_lock_out else ", belt stopped" if check.needs_stop else ""
    return durations.rough(check.duration_s) + state


def percent(share: float) -> str:
    """Rounded, but never to a certainty either way."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


def wall_time(at: datetime) -> str:
    """In the server's time zone, which it names."""
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"
