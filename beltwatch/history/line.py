"""A line's incidents, read from the store as records. A drill is one run of a line."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import inf

from agent.catalogue import Catalogue
from agent.incidents.downtime import Stop, downtime_s
from agent.incidents.tracker import QUIET_S, STOP_BEFORE_S
from agent.memory.bank import Memory
from agent.memory.episodes import Episode
from agent.memory.items import ItemKind
from agent.observations import SIGN_KINDS
from agent.verdicts import UNKNOWN
from beltwatch.history.record import Diagnosis, IncidentRecord, VerifiedBy, VerifiedCause
from beltwatch.history.stops import stops_of
from beltwatch.review.memory import CORRECTED_BY, open_memory
from beltwatch.store import Store
from beltwatch.store.history import VerdictRecord
from sim.events import Alarm, Event, State

STOP_AFTER_S = 60.0  # a stop that begins so soon after an incident's last sign belongs to it
MAX_VERDICTS = 1_000  # of one incident, the latest so many are read


class LineIncidents:
    """The incidents of a line, or of one of its runs, as they stand at `now_t`.

    Without `run`, they are those that the agent remembers, and the latest one. What a person had it forget is left out.
    With `run`, they are all those of that run, remembered or not.
    """

    def __init__(
        self, store: Store, catalogue: Catalogue, line: str, *, run: int | None = None, now_t: float | None = None
    ) -> None:
        self._store, self._catalogue, self._run = store, catalogue, run
        self._line = store.lines.get(line)
        self._now_t = self._line.t if now_t is None else now_t

    @cached_property
    def all(self) -> list[IncidentRecord]:
        """Oldest first. A line's closed incidents come without their observations, which `get` adds."""
        episodes = {episode.incident: episode for episode in self._memory.episodes}
        numbers = set(self._verdicts)
        if self._run is None:
            numbers.update(episodes)
        records = [self._record(number, episodes.get(number)) for number in sorted(numbers)]
        next_starts = [record.start_t for record in records[1:]] + [inf]
        return [self._with_events(record, next_t) for record, next_t in zip(records, next_starts, strict=False)]

    def get(self, number: int) -> IncidentRecord | None:
        """One incident, with its observations."""
        record = next((record for record in self.all if record.number == number), None)
        if record is None or record.observations:
            return record
        verdicts = self._store.history.verdicts(self._line.name, incident=number, limit=MAX_VERDICTS)
        return replace(record, observations=tuple(seen for verdict in verdicts for seen in verdict.observations))

    @cached_property
    def stops(self) -> list[Stop]:
        """When the belt stood, in an incident or not, but for ordinary waits. Only the latest run's can be open."""
        store, name = self._store, self._line.name
        runs = {run.run: run for run in store.lines.runs(name)}
        ends_t, stops = store.history.run_ends(name, self._run), list[Stop]()
        for number, events in self._events.items():
            if number == max(ends_t):
                stops += stops_of(store, name, runs[number], events, self._now_t)
            else:
                ended = stops_of(store, name, runs[number], events, ends_t[number])
                stops += [stop._replace(is_open=False) for stop in ended]
        return stops

    @cached_property
    def _events(self) -> dict[int, list[Event]]:
        """The changes of state and the alarms, by run."""
        return self._store.history.events_by_run(self._line.name, self._run, [State.kind, Alarm.kind])

    @cached_property
    def _watched_from_t(self) -> list[tuple[float, bool]]:
        """When each run began, and whether it reports its state, so that any stop would show."""
        return [(events[0].t, State in map(type, events)) for events in self._events.values()]

    @cached_property
    def _memory(self) -> Memory:
        return open_memory(self._store, self._catalogue, self._line.name)

    @cached_property
    def _verdicts(self) -> dict[int, list[VerdictRecord]]:
        """By incident: all those of the run, or else those of the line's latest incident that are not forgotten."""
        name = self._line.name
        if self._run is not None:
            verdicts = self._store.history.verdicts(name, self._run)
        else:
            latest = self._store.history.verdicts(name, incident=self._line.last_incident, limit=MAX_VERDICTS)
            forgettings = self._store.lines.forgettings(name)
            verdicts = [row for row in latest if not any(forgot.covers(row.verdict.t) for forgot in forgettings)]
        by_incident = defaultdict(list)
        for row in verdicts:
            if row.verdict.incident:
                by_incident[row.verdict.incident].append(row)
        return dict(by_incident)

    @cached_property
    def _alarms(self) -> list[Alarm]:
        events = chain.from_iterable(self._events.values())
        return sorted((event for event in events if isinstance(event, Alarm) and event.active), key=_time)

    @cached_property
    def _reviewers(self) -> dict[int, str]:
        return self._store.advisories.reviewers(self._line.name)

    @cached_property
    def _repairs(self) -> list[tuple[float, str]]:
        """When each repair was made, and by whom."""
        commands = self._store.history.commands(self._line.name, self._run)
        return [(command.t, command.actor) for command in commands if command.name == "repair" and not command.refused]

    def _record(self, number: int, episode: Episode | None) -> IncidentRecord:
        """An incident has no episode while it is open, or if a crash cut it short. Its verdicts then stand in."""
        verdicts = self._verdicts.get(number, [])
        observations = tuple(seen for row in verdicts for seen in row.observations)
        diagnosis = _last_diagnosis(verdicts)
        is_open = episode is None and self._is_open(verdicts[-1])
        if episode is None:
            start_t = min((seen.t for seen in observations), default=verdicts[0].verdict.t)
            end_t = max(start_t, self._now_t) if is_open else verdicts[-1].verdict.t
            review = self._store.advisories.reviews(self._line.name, number).get(number)
            episode = Episode(number, start_t, end_t, (), diagnosis.cause, diagnosis.place, review=review)
        elif not verdicts:
            diagnosis = Diagnosis(episode.guess or UNKNOWN, place=episode.place)
        if episode.review and not episode.review.approved and diagnosis.cause != UNKNOWN:
            diagnosis = replace(diagnosis, cause=UNKNOWN, suspected=diagnosis.cause, also=None)
        first = next((seen for seen in observations if seen.kind in SIGN_KINDS), None)
        return IncidentRecord(
            self._line.name,
            number,
            episode.start_t,
            episode.end_t,
            is_open=is_open,
            first=first.text if first else "",
            first_code=first.code if first else next((symptom.code for symptom in episode.pattern), ""),
            observations=observations,
            verdicts=() if self._run is None else tuple(row.verdict for row in verdicts),
            diagnosis=diagnosis,
            verified=self._verified(episode),
        )

    def _is_open(self, last: VerdictRecord) -> bool:
        """Whether an incident with no episode goes on. A crash leaves one open in the store, so time can end it too."""
        if last.verdict.opinion.cause is None or last.verdict.incident != self._line.last_incident:
            return False
        if self._run is None and last.run < self._line.run:
            return False
        if self._now_t - last.verdict.t <= QUIET_S:
            return True
        alarms = self._store.alarms.search(self._line.name, limit=None)
        return any(alarm.cleared_t is None and alarm.run == last.run for alarm in alarms)

    def _verified(self, episode: Episode) -> VerifiedCause | None:
        found = episode.outcomes
        if not found:
            return None
        if episode.written:
            item = self._memory.cache.get(ItemKind.EPISODE, str(episode.incident))
            who = item.source.partition(CORRECTED_BY)[2] if item else ""
            return VerifiedCause(found, VerifiedBy.NAMING, who, episode.steps)
        if episode.found and not episode.corrected_to:
            done = bisect_right(self._repairs, episode.end_t + STOP_AFTER_S, key=lambda repair: repair[0])
            who = self._repairs[done - 1][1] if done and self._repairs[done - 1][0] >= episode.start_t else ""
            return VerifiedCause(found, VerifiedBy.REPAIR, who, episode.steps)
        return VerifiedCause(found, VerifiedBy.REVIEW, self._reviewers.get(episode.incident, ""), episode.steps)

    def _with_events(self, record: IncidentRecord, next_t: float) -> IncidentRecord:
        """Add its stops and alarms. It lasts until the restart, even if the agent closed it sooner."""
        until_t = min(record.end_t + STOP_AFTER_S, next_t - STOP_BEFORE_S)
        first_stop = bisect_left(self.stops, record.start_t - STOP_BEFORE_S, key=_start_time)
        stops = self.stops[first_stop : bisect_left(self.stops, until_t, key=_start_time)]
        first_alarm = bisect_left(self._alarms, record.start_t, key=_time)
        alarms = self._alarms[first_alarm : bisect_right(self._alarms, record.end_t, key=_time)]
        runs_begun = bisect_right(self._watched_from_t, (record.start_t, True))
        spans = tuple((stop.start_t, stop.end_t) for stop in stops if stop.end_t is not None)
        return replace(
            record,
            end_t=max([record.end_t, *(end_t for _, end_t in spans)]),
            stops=spans,
            downtime_s=downtime_s(stops, watched=runs_begun > 0 and self._watched_from_t[runs_begun - 1][1]),
            is_open=record.is_open or any(stop.is_open and stop.end_t is not None for stop in stops),
            alarms=len(alarms),
            first=record.first or next((alarm.text for alarm in alarms), ""),
        )


def _last_diagnosis(verdicts: Sequence[VerdictRecord]) -> Diagnosis:
    """The last verdict that named a cause."""
    for row in reversed(verdicts):
        opinion = row.verdict.opinion
        if opinion.cause:
            return Diagnosis(
                opinion.cause,
                confidence=opinion.confidence,
                text=opinion.text,
                seen_before=row.verdict.seen_before,
                cites=opinion.episodes,
                also=opinion.also,
                place=opinion.place,
            )
    return Diagnosis()


def _time(alarm: Alarm) -> float:
    return alarm.t


def _start_time(stop: Stop) -> float:
    return stop.start_t
