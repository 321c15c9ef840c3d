"""Telling a belt that was halted from one that only waits. Both report `stopped`, but a waiting belt starts itself."""

from collections.abc import Iterable, Sequence

from agent.incidents.downtime import Stop, stops_in
from beltwatch.store import Store
from beltwatch.store.lines import RunRecord
from sim.events import RunState, State

SAME_MOMENT_S = 0.002  # the simulator rounds its times to the millisecond


def halt_times(store: Store, line: str, run: RunRecord) -> list[float]:
    """Return each time in a run at which a person, the scenario, a trip or the E-stop took the belt out of service."""
    commands = [command for command in store.history.commands(line, run.run) if not command.refused]
    actions = (run.scenario or {}).get("actions", ())
    return [
        *(event.t for event in _states(store, line, run) if event.state in (RunState.TRIPPED, RunState.EMERGENCY_STOP)),
        *(command.t for command in commands if command.name in ("stop", "lock_out")),
        *(run.t + action["at_s"] for action in actions if action["do"] == "stop"),
    ]


def without_waits(stops: Iterable[Stop], halts_t: Sequence[float]) -> list[Stop]:
    """Return the stops in which the belt was halted, each from its first halt. Until then it was only waiting."""
    halted = []
    for stop in stops:
        inside = [t for t in halts_t if stop.start_t - SAME_MOMENT_S <= t <= (stop.end_t or t) + SAME_MOMENT_S]
        if inside:
            halted.append(stop._replace(start_t=min(inside)))
    return halted


def how_it_was_left(store: Store, line: str, now_t: float) -> tuple[RunState, bool]:
    """Return the state in which the last simulated run before `now_t` ended, and whether it was locked out.

    A belt that was only waiting counts as running.
    """
    for run in store.lines.runs(line):  # newest first; a run that was killed at once has no states
        if run.scenario and run.t < now_t and (states := _states(store, line, run)):
            halted = without_waits(stops_in(states, now_t), halt_times(store, line, run))
            obeyed = [command.name for command in store.history.commands(line, run.run) if not command.refused]
            locking = [name for name in obeyed if name in ("lock_out", "unlock")]
            if halted and halted[-1].is_open:
                return states[-1].state, locking[-1:] == ["lock_out"]
            break
    return RunState.RUNNING, False


def _states(store: Store, line: str, run: RunRecord) -> list[State]:
    return [event for event in store.history.events(line, run.run, [State.kind]) if isinstance(event, State)]
