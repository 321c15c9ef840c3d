"""The likely next alarm on a live line."""

from collections.abc import Iterable
from typing import Self

from agent.memory.forecast import Forecaster
from beltwatch.live.memory_sync import last_reset_t
from beltwatch.live.snapshot import NextAlarm
from beltwatch.store import Store
from beltwatch.store.records import AlarmRecord
from sim.events import Alarm, AlarmCode, Place

MIN_ALARMS = 5
RELEARNED_ALARMS = 2_000


class AlarmForecast:
    def __init__(self) -> None:
        self._forecaster = Forecaster()
        self.next_alarm: NextAlarm | None = None

    @classmethod
    def resumed(cls, store: Store, line: str) -> Self:
        """It stores nothing of its own: it learns again from the alarm history since memory was last reset."""
        since_t = last_reset_t(store, line)
        forecast = cls()
        forecast.learn(each for each in reversed(store.alarms.search(line, limit=RELEARNED_ALARMS)) if each.t > since_t)
        return forecast

    def learn(self, activations: Iterable[Alarm | AlarmRecord]) -> None:
        forecaster, before = self._forecaster, self._forecaster.alarms
        for alarm in activations:
            forecaster.learn(_name(alarm), alarm.t)
        if forecaster.alarms > before and forecaster.alarms >= MIN_ALARMS:
            best = forecaster.forecast()[0]
            self.next_alarm = NextAlarm(best.code, best.p, forecaster.alarms)


def _name(alarm: Alarm | AlarmRecord) -> str:
    name = alarm.code.rpartition(":")[2].replace(AlarmCode.ESTOP, "E-stop").replace("_", " ")
    return f"{name} ({alarm.source})" if alarm.source in tuple(Place) else name
