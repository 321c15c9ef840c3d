"""Printing a figure beside its target."""

import time
from collections.abc import Callable


def report(
    name: str, value: float, unit: str = "", *, at_most: float | None = None, at_least: float | None = None
) -> None:
    target = ""
    if at_most is not None:
        target = f"at most {at_most:g}{unit}: {'met' if value <= at_most else 'MISSED'}"
    elif at_least is not None:
        target = f"at least {at_least:g}{unit}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {name:<62} {f'{value:,.2f}'.rstrip('0').rstrip('.') + unit:>12}   {target}".rstrip(), flush=True)


def cpu_s(work: Callable[[], object]) -> float:
    """CPU time, which other programs on the machine disturb less than they do the wall clock."""
    started = time.process_time()
    work()
    return time.process_time() - started
