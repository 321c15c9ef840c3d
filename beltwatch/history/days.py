"""A plant's alarms and signals, as they are stored a day at a time. What several imports brought counts once."""

import json
import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf, isfinite, isnan, nan

import numpy as np
import pandas as pd

from beltwatch.inputs.journals import PlantAlarm
from beltwatch.inputs.logs.cells import labels_of
from beltwatch.inputs.logs.records import Clock, Log
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.series import Series, merged, unpack
from beltwatch.store import Store
from beltwatch.store.plants import DayRow, PlantRow
from sim.events import DAY_S

ALARMS = "alarms"
ANY_DAY = 10**6


def alarm_days(asset: str, alarms: Iterable[PlantAlarm]) -> Iterator[DayRow]:
    """The stored form: a JSON list of each alarm's fields, compressed by zlib."""
    by_day: defaultdict[int, list[PlantAlarm]] = defaultdict(list)
    for alarm in alarms:
        by_day[int((alarm.end_t if isnan(alarm.t) else alarm.t) // DAY_S)].append(alarm)
    return (DayRow(asset, ALARMS, day, zlib.compress(json.dumps(own).encode())) for day, own in by_day.items())


class PlantDays:
    """What is stored; or what would be, with the days of some more files `added` or with one import `undone`."""

    def __init__(self, store: Store, plant: PlantRow, added: Sequence[DayRow] = (), undone: int | None = None) -> None:
        self._plants, self._plant, self._added, self._undone = store.plants, plant, added, undone
        self.listed = [*(each for each in store.plants.day_list(plant) if each.import_id != undone), *added]

    @property
    def assets(self) -> list[str]:
        return sorted({each.asset for each in self.listed})

    def alarms(self, asset: str, first_day: int = -ANY_DAY, last_day: int = ANY_DAY) -> list[PlantAlarm]:
        """In time order. An alarm that one export has twice is two alarms, and one that two exports have is one.

        A later export corrects an earlier one: it may give another end, and another reason for a listed stop.
        """
        known: dict[tuple[float, str, int], PlantAlarm] = {}
        returns = []
        for row in self._rows(asset, [ALARMS], first_day, last_day):
            repeats = Counter[tuple[float, str]]()
            for alarm in (PlantAlarm(*each) for each in json.loads(zlib.decompress(row.data))):
                if isnan(alarm.t):
                    returns.append(alarm)
                    continue
                is_known_by_time = alarm.is_listed_stop and alarm.is_timed
                repeats[name := (round(alarm.t, 3), "" if is_known_by_time else alarm.words.casefold())] += 1
                before = known.setdefault((*name, repeats[name]), alarm)
                is_better = isfinite(alarm.end_t) or (not isfinite(before.end_t) and not isnan(alarm.end_t))
                worded = before if before.words.casefold() == alarm.words.casefold() else alarm
                known[*name, repeats[name]] = worded._replace(end_t=(alarm if is_better else before).end_t)
        return _with_returns(sorted(known.values(), key=lambda each: each.t), returns)

    def signal_days(self, asset: str) -> list[int]:
        return sorted({each.day for each in self.listed if each.asset == asset and each.kind != ALARMS})

    def signals(self, asset: str, day: int) -> dict[SignalRole, Series]:
        rows = self._rows(asset, list(SignalRole), day, day)
        roles = dict.fromkeys(SignalRole(each.kind) for each in rows)
        return {role: merged(unpack(day, each.data) for each in rows if each.kind == role) for role in roles}

    def _rows(self, asset: str, kinds: Collection[str], first: int, last: int) -> list[DayRow]:
        stored = [e for e in self._plants.days(self._plant, asset, kinds, first, last) if e.import_id != self._undone]
        return stored + [e for e in self._added if e.asset == asset and e.kind in kinds and first <= e.day <= last]


def _with_returns(alarms: list[PlantAlarm], returns: list[PlantAlarm]) -> list[PlantAlarm]:
    """An alarm that was still in when one export ended gets its end from the next. If it came again, it had ended."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, alarm in enumerate(alarms):
        places[alarm.code.casefold()].append(place)
    for late in sorted(returns, key=lambda each: each.end_t):
        own = places[late.code.casefold()]
        before = bisect_right(own, late.end_t, key=lambda place: alarms[place].t)
        if before and not isfinite(alarms[own[before - 1]].end_t):
            alarms[own[before - 1]] = alarms[own[before - 1]]._replace(end_t=late.end_t)
    for place in (each for own in places.values() for each in own[:-1] if alarms[each].end_t == inf):
        alarms[place] = alarms[place]._replace(end_t=nan)
    return alarms


def log_of(alarms: Mapping[str, Sequence[PlantAlarm]]) -> Log | None:
    """For `analyse`. Alarms that have only a date are left out, unless there are no others."""
    rows = [(*alarm, asset) for asset, own in alarms.items() for alarm in own]
    table = pd.DataFrame(rows, columns=[*PlantAlarm._fields, "asset"])
    is_timed = bool(table["is_timed"].any())
    table = table[table["is_timed"] == is_timed].sort_values("t", kind="stable")
    if table.empty:
        return None
    code, text, asset = (labels_of(table[name].astype("str")) for name in ("code", "text", "asset"))
    times = table["t"].to_numpy(), np.full(len(table), np.nan), table["end_t"].to_numpy()
    return Log(*times, code, text, asset, Clock.CALENDAR if is_timed else Clock.DATES, {}, (), ())
