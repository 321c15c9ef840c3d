"""A log's alarms, conveyor by conveyor, and as the events that a live line would have given."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from agent.alarms import Phrase, read_alarm, with_assets
from agent.catalogue import Catalogue
from agent.catalogue.signs import is_placed
from beltwatch.inputs.logs.records import Clock, ColumnRole, Log
from beltwatch.inputs.logs.vocabulary import speaks_of_a_stop
from beltwatch.inputs.signals.events import LINE
from sim.events import DAY_S, HALTS, Alarm, Part, own_code

# An alarm that stands for longer is a condition of the plant, and does not keep its incident open.
LONGEST_STOP_S, LONGEST_ALARM_S = DAY_S, 3_600


class PlantAlarm(NamedTuple):
    t: float  # seconds since 1970 on the plant's own clock. NaN for the return of an alarm from before its file
    end_t: float  # NaN where the file does not say; infinite where it says that the alarm had not cleared
    code: str
    text: str
    is_listed_stop: bool = False  # it comes from a list of stops
    is_timed: bool = True  # or else it has only a date

    @property
    def words(self) -> str:
        return self.text or self.code

    def phrase(self, catalogue: Catalogue) -> Phrase:
        return read_alarm(catalogue, self.words, self.code)

    def stops(self, catalogue: Catalogue) -> bool:
        """The conveyor stands for as long as it is in."""
        phrase = self.phrase(catalogue)
        says_so = phrase.code in HALTS or speaks_of_a_stop(self.words)
        return self.is_listed_stop or (phrase.active and says_so)


def alarms_by_asset(
    catalogue: Catalogue, log: Log, asset: str | None, shift_s: float = 0.0
) -> dict[str, list[PlantAlarm]]:
    """A log with no machine column is about `asset`, or else those that its texts name, or else the empty name."""
    zone_s, texts = np.nan_to_num(log.offset_s) + shift_s, log.text.tolist()
    is_list = any(map(speaks_of_a_stop, log.columns[ColumnRole.TIME] + log.columns[ColumnRole.END]))
    machines = log.machine.tolist()
    if not any(log.machine.names) and not asset:
        worded = log.text if any(log.text.names) else log.code
        named = with_assets(catalogue, [Alarm(0, 0, LINE, LINE, "", text, 3, active=True) for text in worded.tolist()])
        machines = [each.asset or "" for each in named]
    alarms: defaultdict[str, list[PlantAlarm]] = defaultdict(list)
    rows = zip(
        machines, (log.t + zone_s).tolist(), (log.end_t + zone_s).tolist(), log.code.tolist(), texts, strict=True
    )
    for machine, t, end_t, code, text in rows:
        alarms[machine or asset or ""].append(PlantAlarm(t, end_t, code, text, is_list, log.clock is not Clock.DATES))
    for t, machine, code in log.returns:
        alarms[machine or asset or ""].append(PlantAlarm(nan, t + shift_s, code, ""))
    return alarms


def alarm_events(catalogue: Catalogue, alarms: Sequence[PlantAlarm], asset: str | None = None) -> list[Alarm]:
    """One conveyor's, in time order, with odd ids.

    A clear with no text tells the agent nothing, and only ends the alarm: it stands where the log gives no end, and
    where it was a stop that silenced the alarm.
    """
    timed = sorted((each for each in alarms if each.is_timed and isfinite(each.t)), key=lambda each: each.t)
    stops = [each for each in timed if isfinite(each.end_t) and each.phrase(catalogue).code in HALTS]
    starts, stopped_until = [each.t for each in stops], [-np.inf, *accumulate((each.end_t for each in stops), max)]
    changes: list[tuple[float, bool, PlantAlarm, str]] = []
    for alarm in timed:
        changes.append((alarm.t, False, alarm, alarm.words))
        if alarm.end_t - alarm.t <= (LONGEST_STOP_S if alarm.stops(catalogue) else LONGEST_ALARM_S):
            is_silenced = stopped_until[bisect_right(starts, alarm.end_t)] > alarm.end_t
            changes.append((alarm.end_t, True, alarm, "" if is_silenced else f"Cleared: {alarm.words}"))
        else:
            changes.append((alarm.t, True, alarm, ""))
    changes.sort(key=lambda each: each[:2])
    return [_event(catalogue, 2 * n + 1, *change, asset) for n, change in enumerate(changes)]


def _event(
    catalogue: Catalogue, number: int, t: float, ends: bool, alarm: PlantAlarm, text: str, asset: str | None
) -> Alarm:
    phrase = alarm.phrase(catalogue)
    if is_placed(phrase.code):
        reading = (None, None) if ends else (phrase.value, phrase.limit)
        return Alarm(number, t, LINE, phrase.source, phrase.code, text, 2, phrase.active and not ends, *reading, asset)
    return Alarm(number, t, LINE, Part.CONVEYOR, own_code("") + alarm.code, text, 3, not ends, asset=asset)
