"""Numbers and times as pages say them."""

from datetime import datetime

from agent import durations
from sim.events import FieldCheck


def check_needs(check: FieldCheck) -> str:
    """What a field check takes, such as `2 min, locked out`."""
    duration = durations.rough(check.duration_s)
    if check.needs_lock_out:
        return f"{duration}, locked out"
    return f"{duration}, belt stopped" if check.needs_stop else duration


def percent(share: float) -> str:
    """A share as a percentage, never rounded to 0% or 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return "99%" if 0.99 < share < 1 else f"{share:.0%}"


def wall_time(at: datetime) -> str:
    """A date and time in the server's time zone, with the zone's name."""
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"
