"""Numbers and times as pages say them."""

from datetime import datetime

from sim.events import FieldCheck


def duration(seconds: float) -> str:
    """In the one unit that suits it: `45 s`, `10 min`, `8 h`."""
    if seconds < 120:
        return f"{max(seconds, 0):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:.0f} h"


def check_needs(check: FieldCheck) -> str:
    """Such as `2 min, locked out`."""
    state = ", locked out" if check.needs_lock_out else ", belt stopped" if check.needs_stop else ""
    return duration(check.duration_s) + state


def percent(share: float) -> str:
    """Rounded, but never to a certainty either way."""
    if 0 < share < 0.005:
        return "<1%"
    return f"{min(share, 0.99) if share < 1 else share:.0%}"


def sentence(text: str) -> str:
    """With a capital in front, and `E-stop` further on left as it is."""
    return text[:1].upper() + text[1:]


def wall_time(at: datetime) -> str:
    """In the server's time zone, which it names."""
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"
