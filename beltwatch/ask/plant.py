"""A plant's history as a conversation sees it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf, isfinite

from agent.verdicts import UNKNOWN
from beltwatch.ask.happenings import (
    MAY_HAVE_STOOD,
    Calendar,
    Happening,
    Record,
    Samples,
    SignalName,
    TimeSpan,
    alarm_tags,
)
from beltwatch.ask.words import quoted
from beltwatch.history.days import PlantDays
from beltwatch.history.record import IncidentRecord
from beltwatch.history.report import PlantReport
from beltwatch.history.trends import Coverage
from beltwatch.history.zones import Zone
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.series import NO_SAMPLES, merged
from sim.events import DAY_S, AlarmCode


class PlantFacts:
    """`report` must cover all dates. Its figures and these answers then come from the same incidents."""

    withheld = False

    def __init__(self, report: PlantReport, days: PlantDays) -> None:
        self._report, self._days = report, days
        self.name, self.conveyors = report.plant, days.conveyors or [report.plant]
        self.catalogue = report.catalogue.knowing({record.cause: () for record in report.incidents if record.verified})
        self._wall_t = report.zone.wall_t  # questions and answers are on the plant's clock
        self._spans = [(self._wall_t(first_t), self._wall_t(last_t)) for first_t, last_t in report.coverage.spans]
        spans = self._spans or [(0.0, 0.0)]
        self.calendar = Calendar(spans[0][0] // DAY_S * DAY_S, spans[-1][1], dated=True)

    def happenings(self, record: Record) -> Sequence[Happening]:
        return self._all.get(record, ())

    def recorded_s(self, span: TimeSpan) -> float:
        """A file is taken to cover the whole of its first day."""
        whole_days = tuple((a // DAY_S * DAY_S, b + 1) for a, b in self._spans)
        return Coverage(whole_days).seconds(span.from_t, span.to_t)

    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str) -> Samples:
        zone = self._report.zone
        span = TimeSpan(*map(zone.instant, span))
        days = (each for each in self._days.signal_days(conveyor) if span.from_t - DAY_S < each * DAY_S < span.to_t)
        parts = (self._days.signals(conveyor, each).get(SignalRole(signal), NO_SAMPLES) for each in days)
        series = merged(parts).between(*span).good
        return zone.all_moved(series.t, Zone()).tolist(), series.value.tolist()

    def limits(self, signal: SignalName) -> None:
        return None

    @cached_property
    def _all(self) -> dict[Record, list[Happening]]:
        alarms = {asset: self._alarms(asset) for asset in self._days.conveyors}
        incidents, stops = [], []
        by_asset = defaultdict(list)
        for each in self._report.incidents:
            by_asset[each.conveyor].append(each)
        for asset, own in by_asset.items():
            for each in own:
                first = bisect_left(alarms[asset], self._wall_t(each.start_t), key=_time)
                within = slice(first, bisect_right(alarms[asset], self._wall_t(each.end_t), key=_time))
                incident = self._incident(each, alarms[asset][within])
                alarms[asset][within] = [
                    replace(e, causes=incident.causes, incident=each.number) for e in alarms[asset][within]
                ]
                incidents.append(incident)
                halts = [e.t for e in alarms[asset][within] if "halts" in e.tags]
                if (down_s := each.downtime_s) or (halts and down_s is None):
                    halt_t = min(halts, default=incident.t)
                    stops.append(replace(incident, t=halt_t, seconds=down_s, down_s=None, number=None))
        every = sorted((each for own in alarms.values() for each in own), key=_time)
        return {
            "incidents": sorted(incidents, key=_time),
            "alarms": every,
            "stops": sorted(stops, key=_time),
            "actions": [each for each in every if AlarmCode.ESTOP in each.tags],
        }

    def _alarms(self, asset: str) -> list[Happening]:
        found, tags_of = [], dict[tuple[str, str, bool], frozenset[str]]()
        for each in self._days.alarms(asset):
            if (key := (each.code, each.text, each.is_listed_stop)) not in tags_of:
                phrase, halts = each.phrase(self._report.catalogue), each.stops(self._report.catalogue)
                tags_of[key] = frozenset(alarm_tags(phrase.code, phrase.source) | ({"halts"} if halts else set()))
            tags = tags_of[key] | {"active" if each.end_t == inf else "cleared"}
            seconds = each.end_t - each.t if isfinite(each.end_t) else None
            found.append(
                Happening(
                    self._wall_t(each.t), quoted(each.words), tags, seconds=seconds, conveyor=asset, words=each.code
                )
            )
        return found

    def _incident(self, incident: IncidentRecord, alarms: Sequence[Happening]) -> Happening:
        cause = self._report.cause_of(incident)
        tags = {tag for each in alarms for tag in each.tags} - {"active", "cleared"}
        tags |= {"verified" if incident.verified else "unverified", "active" if incident.is_open else "cleared"}
        tags |= {MAY_HAVE_STOOD} if incident.downtime_s is None and "halts" not in tags else set()
        return Happening(
            self._wall_t(incident.start_t),
            self._report.title_of(incident),
            frozenset(tags),
            frozenset({cause} - {UNKNOWN}),
            seconds=incident.lasted_s,
            down_s=incident.downtime_s,
            conveyor=incident.conveyor,
            incident=incident.number,
            number=incident.number,
            words=" ".join({f"{each.title} {each.words}" for each in alarms}),
        )


def _time(happening: Happening) -> float:
    return happening.t
