"""Telling a line's stops from its waits. Both report `stopped`, but a belt that sleeps or holds starts by itself."""

from collections.abc import Iterable, Sequence

from agent.incidents.downtime import Stop, stops_in
from agent.incidents.tracker import is_an_overlong_wait
from beltwatch.store import Store
from beltwatch.store.lines import RunRecord
from sim.events import Event, RunState, State
from sim.spec import LineSpec

SAME_MOMENT_S = 0.002  # the simulator rounds its times to the millisecond


def stops_of(store: Store, line: str, run: RunRecord, events: Sequence[Event], until_t: float) -> list[Stop]:
    """Return the stops among a run's states and alarms. A wait is one only from when the agent found it too long."""
    stops = stops_in(events, until_t)
    if not _has_waits(run):
        return stops
    observations = (seen for row in store.history.verdicts(line, run.run) for seen in row.observations)
    overlong_t = [seen.t for seen in observations if is_an_overlong_wait(seen)]
    return _from_first(stops, overlong_t + [state.t for state in _standstills(run, events)])


def halts_among(store: Store, line: str, run: RunRecord, stops: Iterable[Stop]) -> list[Stop]:
    """Return the stops in which the belt was out of service, so that only a person could start it."""
    states = _standstills(run, _states(store, line, run))
    halts_t = [state.t for state in states if state.source != "discharge interlock"]
    # A person who stops a belt that the interlock has stopped already causes no event.
    commands = [command for command in store.history.commands(line, run.run) if not command.refused]
    return _from_first(stops, halts_t + [command.t for command in commands if command.name in ("stop", "lock_out")])


def how_it_was_left(store: Store, line: str, now_t: float) -> tuple[RunState, bool]:
    """Return the state in which the last simulated run before `now_t` ended, and whether it was locked out.

    A belt that was only waiting counts as running.
    """
    for run in store.lines.runs(line):  # newest first; a run that was killed at once has no states
        if run.scenario and run.t < now_t and (states := _states(store, line, run)):
            halts = halts_among(store, line, run, stops_in(states, now_t))
            obeyed = [command.name for command in store.history.commands(line, run.run) if not command.refused]
            locking = [name for name in obeyed if name in ("lock_out", "unlock")]
            if halts and halts[-1].is_open:
                return states[-1].state, locking[-1:] == ["lock_out"]
            break
    return RunState.RUNNING, False


def _has_waits(run: RunRecord) -> bool:
    """Whether the run was simulated on a stop-start line. An older version's keys need not be valid today."""
    return LineSpec.model_construct(**(run.scenario or {}).get("line", {})).stops_and_starts


def _standstills(run: RunRecord, events: Iterable[Event]) -> list[State]:
    """Return the states in which the belt stood for more than a wait.

    On a stop-start line a plain stop from the controller is a wait, since a person's stop names the operator.
    """
    moving = (RunState.STARTING, RunState.RUNNING)
    states = [event for event in events if isinstance(event, State) and event.state not in moving]
    if _has_waits(run):
        return [state for state in states if (state.state, state.source) != (RunState.STOPPED, "controller")]
    return states


def _from_first(stops: Iterable[Stop], times_t: Sequence[float]) -> list[Stop]:
    """Return the stops that hold one of these times, each from its first. Until then the belt was only waiting."""
    kept = []
    for stop in stops:
        inside = [t for t in times_t if stop.start_t - SAME_MOMENT_S <= t <= (stop.end_t or t) + SAME_MOMENT_S]
        if inside:
            kept.append(stop._replace(start_t=min(inside)))
    return kept


def _states(store: Store, line: str, run: RunRecord) -> list[State]:
    return [event for event in store.history.events(line, run.run, [State.kind]) if isinstance(event, State)]
