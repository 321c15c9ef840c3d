"""Playing one machine's alarms through the agent, with the built-in reasoner and an empty memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from agent.agent import Agent, Turn
from agent.alarms import UNNAMED_EYE, Phrase, recognise
from agent.catalogue import Catalogue
from agent.incidents import Incidents
from agent.memory.naming import MAX_NAME_BYTES, RESERVED
from agent.memory.settings import MemorySettings
from agent.tokens import one_line
from beltwatch.history.analysis import Analysis
from beltwatch.history.incidents import LogIncidents
from beltwatch.history.report import Listing
from beltwatch.inputs.logs.records import Log
from beltwatch.inputs.typed_alarms import as_alarm
from beltwatch.jobs import Progress, no_progress
from beltwatch.live.snapshot import Point
from beltwatch.live.views import START, point_after
from sim.events import DAY_S, Alarm, AlarmCode, Place

MAX_ALARMS = 5_000
REPORT_EVERY = 50
_EYE_ALARMS = {
    AlarmCode.EYE_BLOCKED: "Eye blocked",
    AlarmCode.PARCEL_OVERDUE: "Parcel overdue",
    AlarmCode.EYE_TIMEOUT: "Proximity timeout",
    AlarmCode.EYE_CHATTER: "Eye chattering",
}
CONVEYOR_ALARMS = {  # what a person can map a code to
    "Motor current high": Phrase(AlarmCode.CURRENT_HIGH, "motor"),
    "Motor current low": Phrase(AlarmCode.CURRENT_LOW, "motor"),
    "Thermal trip": Phrase(AlarmCode.THERMAL_TRIP, "motor"),
    "Overcurrent trip": Phrase(AlarmCode.OVERCURRENT_TRIP, "motor"),
    "Start failed": Phrase(AlarmCode.START_FAILED, "motor"),
    "Belt underspeed": Phrase(AlarmCode.UNDERSPEED, "tail"),
    "No infeed": Phrase(AlarmCode.NO_INFEED, Place.ENTRY),
    "E-stop": Phrase(AlarmCode.ESTOP, "estop"),
    "E-stop channels disagree": Phrase(AlarmCode.ESTOP_MISMATCH, "estop"),
    **{words: Phrase(code, UNNAMED_EYE) for code, words in _EYE_ALARMS.items()},
    **{f"{words}, {place}": Phrase(code, place) for code, words in _EYE_ALARMS.items() for place in Place},
}


@dataclass(frozen=True, slots=True)
class Playing:
    """What to play, and what a person has told the agent. Incidents are numbered as in the analysis, from 0."""

    machine: int = 0
    from_incident: int = 0
    memory: MemorySettings = field(default_factory=MemorySettings)
    mapped: Mapping[str, str | None] = field(default_factory=dict)  # a code's conveyor alarm; None says it is none
    named: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PlayedLog:
    playing: Playing
    points: list[Point]  # line time starts at the midnight before the log's first alarm
    verdicts: Listing
    alarms: int
    next_incident: int | None  # where to go on, if the limit cut it short


def recognised(catalogue: Catalogue, code: str, text: str) -> Phrase | None:
    return recognise(catalogue, text) or recognise(catalogue, code)


def alarm_name(phrase: Phrase) -> str:
    """Its key in `CONVEYOR_ALARMS`."""
    like = [(each.source != phrase.source, name) for name, each in CONVEYOR_ALARMS.items() if each.code is phrase.code]
    return min(like, key=lambda pair: pair[0])[1]


def play_log(catalogue: Catalogue, analysis: Analysis, playing: Playing, progress: Progress = no_progress) -> PlayedLog:
    log, history = analysis.log, analysis.history
    assert history is not None, "a log of dates only has no order to play"
    own = np.flatnonzero(log.machine.index[history.first_rows] == playing.machine)
    own = own[own >= playing.from_incident]
    fitting = max(1, int(np.searchsorted(np.cumsum(history.sizes[own]), MAX_ALARMS, side="right")))
    total = min(MAX_ALARMS, int(history.sizes[own[:fitting]].sum()))
    agent = Agent(catalogue, playing.memory, incidents=Incidents(analysis.gap_s), latching=False)
    points, rows = list[Point](), []
    for incident in own[:fitting].tolist():
        agent.incidents.last_incident = incident  # so that the agent numbers it as the page does
        for alarm in _alarms(catalogue, log, history, incident, playing.mapped):
            for step in agent.steps([alarm]):
                points.append(point_after(points[-1] if points else START, step))
                if isinstance(step, Turn):
                    rows.append((log.shown(alarm.id), incident + 1, alarm.text, *_said(step)))
            if len(rows) % REPORT_EVERY == 0:
                progress("Playing", len(rows) / total)
        for closed in agent.close(agent.incidents.closes_t):
            points.append(point_after(points[-1], closed))
            if closed.episode and incident in playing.named:
                agent.memory.keep(
                    replace(closed.episode, named=_cause(agent.memory.known(), playing.named[incident])),
                    "named by a person",
                )
    verdicts = Listing(("Time", "Incident", "Alarm", "Verdict", "Seen before", "The agent says"), rows)
    return PlayedLog(playing, points, verdicts, total, int(own[fitting]) if fitting < len(own) else None)


def _alarms(
    catalogue: Catalogue, log: Log, history: LogIncidents, incident: int, mapped: Mapping[str, str | None]
) -> Iterator[Alarm]:
    """An incident's alarms, each with its row for an id."""
    midnight = (log.t[0] + log.zone_s) // DAY_S * DAY_S - log.zone_s
    for row in history.rows_of(incident)[:MAX_ALARMS].tolist():
        code, text = log.code[row], log.text[row]
        phrase = CONVEYOR_ALARMS.get(mapped[code] or "") if code in mapped else recognised(catalogue, code, text)
        # The reasoner reads the code and a model the words, so the words must say what a person has mapped it to.
        words = ": ".join(dict.fromkeys(filter(None, (code, text))))
        if mapped.get(code):
            words += f" ({mapped[code]})"
        yield as_alarm(row, float(log.t[row] - midnight), "log", words, phrase, own_code=code)


def _cause(catalogue: Catalogue, words: str) -> str:
    """A name that the catalogue lacks is a cause of this machine's own."""
    name = one_line(words, MAX_NAME_BYTES)
    return catalogue.key_for(name) or (f"{name} (named)" if name.casefold() in RESERVED else name)


def _said(turn: Turn) -> tuple[str, int, str]:
    verdict, opinion, catalogue = turn.verdict, turn.verdict.opinion, turn.context.catalogue
    heading = opinion.stage.heading
    if opinion.stage.calls_for_advice and opinion.cause:
        heading += f": {catalogue.title(opinion.cause, opinion.also, opinion.place)}, {opinion.confidence:.0%}"
    return heading, verdict.seen_before, verdict.text
