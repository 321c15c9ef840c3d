"""Lengths of time in words: one exact wording for what was measured, and one rough wording for a glance."""

MINUTE_S, HOUR_S, DAY_S = 60, 3_600, 86_400


def exact(seconds: float) -> str:
    """A length of time to the second under ten minutes, and to the minute above: `3 min 20 s`, `2 h 48 min`."""
    step_s = 1 if seconds < 10 * MINUTE_S else MINUTE_S
    rest_s = round(max(seconds, 0) / step_s) * step_s
    units = {"h": HOUR_S, "min": MINUTE_S, "s": 1}
    if rest_s >= 2 * DAY_S:
        units = {"days": DAY_S} | units
    parts = []
    for unit, unit_s in units.items():
        count, rest_s = divmod(rest_s, unit_s)
        if count:
            parts.append(f"{count} {unit}")
    return " ".join(parts) or "0 min"


def rough(seconds: float) -> str:
    """A length of time in the one unit that suits it: `45 s`, `10 min`, `1.5 h`, `3 days`."""
    if seconds < 1.5 * MINUTE_S:
        return f"{max(seconds, 0):.0f} s"
    if seconds < 1.5 * HOUR_S:
        return f"{seconds / MINUTE_S:.0f} min"
    if seconds < 2 * DAY_S:
        return f"{seconds / HOUR_S:.2g} h"
    return f"{seconds / DAY_S:.0f} days"
