"""A log's alarms, conveyor by conveyor, and as the events that a live line would have given."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from agent.alarms import Phrase, asset_key, read_alarm, with_assets
from agent.alarms.assets import conveyor_in, conveyors_in
from agent.catalogue import Catalogue
from agent.catalogue.signs import is_placed
from beltwatch.inputs.logs.records import Clock, Labels, Log
from beltwatch.inputs.logs.states import MOSTLY
from beltwatch.inputs.logs.vocabulary import speaks_of_a_reason, speaks_of_a_stop
from beltwatch.inputs.reading import ColumnRole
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
        """A stop that is listed as "Jam cleared" was a jam."""
        phrase = read_alarm(catalogue, self.words, self.code)
        return replace(phrase, active=True) if self.is_listed_stop else phrase

    def stops(self, catalogue: Catalogue) -> bool:
        """The conveyor stands for as long as it is in."""
        phrase = self.phrase(catalogue)
        says_so = phrase.code in HALTS or speaks_of_a_stop(self.words)
        return self.is_listed_stop or (phrase.active and says_so)


def alarms_by_asset(
    catalogue: Catalogue, log: Log, asset: str | None, shift_s: float = 0.0
) -> dict[str, list[PlantAlarm]]:
    """Alarms that name no conveyor are about `asset`, or else have the empty name."""
    zone_s, texts, columns = np.nan_to_num(log.offset_s) + shift_s, log.text.tolist(), log.columns
    is_list = any(map(speaks_of_a_stop, columns[ColumnRole.TIME] + columns[ColumnRole.END]))
    is_list |= not columns[ColumnRole.STATE] and any(
        map(speaks_of_a_reason, columns[ColumnRole.CODE] + columns[ColumnRole.TEXT])
    )
    machines = log.machine.tolist() if asset else _conveyors(catalogue, log)
    alarms: defaultdict[str, list[PlantAlarm]] = defaultdict(list)
    rows = zip(
        machines, (log.t + zone_s).tolist(), (log.end_t + zone_s).tolist(), log.code.tolist(), texts, strict=True
    )
    for machine, t, end_t, code, text in rows:
        alarms[machine or asset or ""].append(PlantAlarm(t, end_t, code, text, is_list, log.clock is not Clock.DATES))
    conveyor_of = dict(zip(zip(log.machine.tolist(), log.code.tolist(), strict=True), machines, strict=True))
    for t, machine, code in log.returns:
        conveyor = conveyor_of.get((machine, code)) or conveyor_in(machine) or conveyor_in(code) or machine
        alarms[(machine if machine in alarms else conveyor) or asset or ""].append(
            PlantAlarm(nan, t + shift_s, code, "")
        )
    return alarms


def _conveyors(catalogue: Catalogue, log: Log) -> list[str]:
    """Each alarm's. A machine column may name only the PLC, or each alarm's own tag; then the names in it tell more."""
    in_machines = {name: conveyor_in(name) for name in log.machine.names}
    if len(set(filter(None, in_machines.values()))) < sum(map(bool, in_machines.values())):
        return [in_machines[name] or name for name in log.machine.tolist()]
    if len(in_machines) > 1 or any(in_machines.values()):
        return log.machine.tolist()
    (machine,) = log.machine.names
    for labels in (log.code, log.text):
        spelt = {asset_key(name): name for name in conveyors_in(labels.names).values() if name}
        if labels.where(lambda name: bool(conveyor_in(name))).mean() >= MOSTLY and len(spelt) >= (2 if machine else 1):
            named = [spelt.get(asset_key(conveyor_in(name)), machine) for name in labels.names]
            return Labels(labels.index, named).tolist()
    if machine:
        return log.machine.tolist()
    worded = log.text if any(log.text.names) else log.code
    alarms = [Alarm(0, 0, LINE, LINE, "", text, 3, active=True) for text in worded.tolist()]
    return [each.asset or "" for each in with_assets(catalogue, alarms)]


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
