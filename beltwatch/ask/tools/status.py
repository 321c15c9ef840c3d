"""The tools that report the line's state, what the agent concluded and what reviewers decided."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from agent import durations
from agent.memory.likeness import ALIKE_AT, codes_of, overlap, pattern_of
from agent.tokens import one_line
from agent.verdicts import UNKNOWN, Opinion, Stage, Verdict
from beltwatch.ask.facts import LineStatus, StoredLine
from beltwatch.ask.line import MAX_NAME_BYTES, advisory_title
from beltwatch.ask.records import WITHHELD, Skip, ToolResult
from beltwatch.ask.tools.states import Answer, Present, State, yes_or_no
from beltwatch.ask.words import count_of, joined, quoted
from beltwatch.history.record import IncidentRecord, VerifiedBy
from beltwatch.store.records import Advisory, AlarmRecord, Lookup, Status
from sim.events import RunState, day_and_clock

PAGE = 5
MAX_EVIDENCE_LINES = 8
MAX_RIVALS = 3
MIN_RIVAL_P = 0.005
EARLIER_INCIDENTS = Lookup("similar_incidents", {"alike": False})
VERIFIED_BY = {VerifiedBy.REPAIR: "A repair found it", VerifiedBy.REVIEW: "A reviewer said so"}


def line_status(
    line: StoredLine, *, whether: State = "", also: tuple[State, ...] = (), cause: str = "", facts_only: bool = False
) -> ToolResult:
    """The line's state, readings and active alarms, and the agent's latest verdict."""
    status, incident, verdict = line.status, line.incident, line.verdict
    if status is None:
        return ToolResult(f"Nothing is recorded for {line.name}: it has not run yet.")
    headline = f"{_state(line, status)} {_latest_incident(line)}"
    if whether:
        findings = [Present(line, status, cause).of(state) for state in (whether, *also)]
        answer = min((finding.answer for finding in findings), key=list(Answer).index)
        facts = dict.fromkeys(finding.text for finding in findings if finding.text)
        headline = " ".join([*facts, headline] if facts_only else [answer, *facts, headline]).lstrip()
    details = [*_readings(status), *(alarm_line(line, alarm) for alarm in status.alarms[:PAGE])]
    if incident is None or verdict is None:
        return ToolResult(headline, tuple(details), earlier=Lookup("alarm_history"))
    if advisory := line.advisory_on(incident):
        details.append(decision(line, advisory))
    more = f"The verdict, by {verdict.reasoner}: {verdict.opinion.text}"
    return ToolResult(headline, (*lessons(line, verdict), *details), (more,), EARLIER_INCIDENTS)


def verdict_evidence(
    line: StoredLine, *, cause: str = "", whether: Literal["", "cause", "sure", "other"] = ""
) -> ToolResult:
    """Why the agent thinks what it does: the evidence for and against its latest verdict, and the rival causes."""
    incident, verdict = line.incident, line.verdict
    if line.withheld:
        return WITHHELD
    if incident is None or verdict is None:
        return ToolResult(f"{no_incident(line)} on this line, so there is no verdict to explain.")
    opinion, rivals = verdict.opinion, _rivals(line, verdict.opinion)
    cited = [seen for seen in incident.observations if seen.id in opinion.evidence]
    basis = "has no firm evidence"
    if cited:
        basis = f"rests on {count_of(len(cited), 'observation')}, first {quoted(cited[0].text)}"
    sentences = [f"The verdict on incident {incident.number}, {conclusion(line, opinion)}, {basis}."]
    if cause and cause not in (opinion.cause, opinion.also):
        chance = next((candidate.p for candidate in opinion.candidates if candidate.cause == cause), 0)
        sentences.append(f"It gives {line.catalogue.label(cause)} {f'{chance:.0%}' if chance >= 0.01 else 'under 1%'}.")
    if correction := _correction(line, incident, opinion):
        sentences.insert(0, correction)
    elif whether == "other" and rivals:
        sentences.insert(0, f"It could be {joined(rivals, 'or')}.")
    is_settled = incident.verified is not None
    answers = {
        "cause": cause in incident.causes if incident.causes else None,
        "sure": set(incident.causes) >= {opinion.cause} and (is_settled or opinion.stage is Stage.CONFIRMED),
        "other": bool(correction) or (not is_settled and (bool(rivals) or opinion.stage is not Stage.CONFIRMED)),
    }
    if whether:
        sentences.insert(0, yes_or_no(answers[whether]))
    details = [f"- {day_and_clock(seen.t)} {quoted(seen.text)}" for seen in cited[:MAX_EVIDENCE_LINES]]
    details += _doubts(line, incident, verdict)
    more = f"In the words of {verdict.reasoner}, with {verdict.memory} memory: {opinion.text}"
    return ToolResult(" ".join(sentences), (*details, *lessons(line, verdict)), (more,), EARLIER_INCIDENTS)


def similar_incidents(
    line: StoredLine,
    alike: Annotated[bool, Field(description="False for every earlier incident")] = True,
    skip: Skip = 0,
) -> ToolResult:
    """Remembered incidents before the latest that look like it, newest first, with what people found."""
    latest = line.incident
    if latest is None:
        return WITHHELD if line.withheld else ToolResult(f"I cannot compare it. {no_incident(line)} on this line.")
    found = [record for record in reversed(line.past.records) if record is not latest]
    like = ""
    if alike:
        codes = codes_of(pattern_of(latest.observations))
        episodes = line.past.memory.episodes
        numbers = {episode.incident for episode in episodes if overlap(codes, codes_of(episode.pattern)) >= ALIKE_AT}
        found = [record for record in found if record.number in numbers]
        like = f" like incident {latest.number}"
    page = [incident_line(line, record) for record in found[skip : skip + PAGE]]
    is_yes_or_no = alike and not skip
    earlier = Lookup("similar_incidents", {"alike": alike, "skip": skip + 1})
    if not page:
        none = f"Memory holds no earlier incident{like}."
        return ToolResult(f"No. {none}" if is_yes_or_no else none, earlier=earlier)
    lead = "Before that:"
    if is_yes_or_no:
        lead = f"Yes: memory holds {count_of(len(found), 'earlier incident')}{like}. The last:"
    return ToolResult(f"{lead} {page[0]}", more=tuple(f"- {text}" for text in page[1:]), earlier=earlier)


def advisory_status(line: StoredLine, skip: Skip = 0, *, whether: str = "", facts_only: bool = False) -> ToolResult:
    """The latest advisory: its steps, and whether a reviewer has approved or rejected it."""
    if line.withheld:
        return WITHHELD
    advisory = next(iter(line.advisories[skip:]), None)
    steps: tuple[str, ...] = ()
    holds = False
    if advisory is None:
        headline = f"There is no {'earlier ' if skip else ''}advisory on this line."
    elif not skip and line.incident and line.incident.number != advisory.incident:
        headline = f"There is no advisory for incident {line.incident.number}. Before it: {decision(line, advisory)}"
    else:
        headline = decision(line, advisory)
        holds = advisory.decided_by is not None if whether == "decided" else advisory.status == whether
        if advisory.status is not Status.REJECTED:
            steps = numbered(advisory.advice.steps)
    if whether and not facts_only:
        headline = f"{yes_or_no(holds)} {headline}"
    return ToolResult(headline, steps, earlier=Lookup("advisory_status", {"skip": skip + 1}))


def conclusion(line: StoredLine, opinion: Opinion) -> str:
    """A verdict in a few words, such as `jam at the exit eye (confirmed, 93%)`."""
    if opinion.cause is None or opinion.cause == UNKNOWN:
        return f"cause unknown ({opinion.stage})"
    title = line.catalogue.title(opinion.cause, opinion.also, opinion.place)
    return f"{title} ({opinion.stage}, {min(opinion.confidence, 0.99):.0%})"


def decision(line: StoredLine, advisory: Advisory) -> str:
    """A sentence on where an advisory stands."""
    named = f"Advisory {advisory.id}, {advisory_title(advisory)},"
    if advisory.decided_by is None:
        return f"{named} is waiting for a reviewer: it is not approved."
    reason = f": {quoted(advisory.reason)}" if advisory.reason else ""
    cause = f" They named {line.catalogue.label(advisory.true_cause)} as the cause." if advisory.true_cause else ""
    return f"{named} was {advisory.status} by {one_line(advisory.decided_by, MAX_NAME_BYTES)}{reason}.{cause}"


def alarm_line(line: StoredLine, alarm: AlarmRecord) -> str:
    """One alarm as an item of a list."""
    state = "active" if line.past.is_active(alarm) else "cleared"
    by = "not acknowledged"
    if alarm.acknowledged_by:
        by = f"acknowledged by {one_line(alarm.acknowledged_by, MAX_NAME_BYTES)}"
    note = f"; note: {quoted(alarm.notes[-1].text)}" if alarm.notes else ""
    return f"- {day_and_clock(alarm.t)} {quoted(alarm.text)} (priority {alarm.priority}, {state}, {by}{note})"


def incident_line(line: StoredLine, incident: IncidentRecord) -> str:
    """Two sentences on an incident: what it was, and who says so."""
    heading = f"Incident {incident.number}, {line.past.calendar.moment(incident.start_t)}"
    if incident.downtime_s:
        heading += f", stopped for {durations.exact(incident.downtime_s)}"
    source = "Nobody has verified it"
    if verified := incident.verified:
        source = VERIFIED_BY.get(verified.how, "A person named it")
        if verified.who:
            source += f" ({one_line(verified.who, MAX_NAME_BYTES)})"
    return f"{heading}: {incident.title(line.catalogue)}. {source}."


def lessons(line: StoredLine, verdict: Verdict) -> list[str]:
    """What people have verified of the earlier incidents that a verdict cites."""
    cited = (record for record in reversed(line.past.records) if record.number in verdict.opinion.episodes)
    return [f"It is like an earlier one. {incident_line(line, record)}" for record in cited if record.verified]


def numbered(steps: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{number}. {step}" for number, step in enumerate(steps, start=1))


def no_incident(line: StoredLine) -> str:
    """Why there is no latest incident to speak of, as a clause."""
    return "Nothing is remembered of the latest incident" if line.has_gaps else "There has been no incident"


def _state(line: StoredLine, status: LineStatus) -> str:
    alarms = count_of(len(status.alarms), "active alarm")
    if status.state is None:
        return f"When last recorded, {day_and_clock(line.now_t)}, {line.name} had {alarms}."
    state = "in an emergency stop" if status.state is RunState.EMERGENCY_STOP else str(status.state)
    if status.locked_out:
        state += " and locked out"
    if status.live:
        return f"{line.name} is {state}, with {alarms}."
    return f"When last recorded, {day_and_clock(line.now_t)}, {line.name} was {state}, with {alarms}."


def _latest_incident(line: StoredLine) -> str:
    incident, verdict = line.incident, line.verdict
    if line.withheld:
        return "The agent's diagnosis is withheld for this exercise."
    if incident is None or verdict is None:
        return f"{no_incident(line)}."
    concluded = conclusion(line, verdict.opinion)
    if correction := _correction(line, incident, verdict.opinion):
        return f"{correction} It is {'open' if incident.is_open else 'closed'}. The agent had said {concluded}."
    verified = " A person has verified it." if incident.verified else ""
    if incident.is_open:
        return f"Verdict on incident {incident.number}: {concluded}.{verified}"
    return f"Incident {incident.number} is closed; its last verdict was {concluded}.{verified}"


def _correction(line: StoredLine, incident: IncidentRecord, opinion: Opinion) -> str:
    """What a person says that the incident was, if that is not what the agent said."""
    is_corrected = incident.verified and set(incident.causes) != {opinion.cause, opinion.also} - {None}
    return incident_line(line, incident) if is_corrected else ""


def _rivals(line: StoredLine, opinion: Opinion) -> list[str]:
    others = (other for other in opinion.candidates if other.cause not in (opinion.cause, opinion.also))
    rivals = [f"{line.catalogue.label(other.cause)} {other.p:.0%}" for other in others if other.p >= MIN_RIVAL_P]
    return rivals[:MAX_RIVALS]


def _doubts(line: StoredLine, incident: IncidentRecord, verdict: Verdict) -> list[str]:
    """Sentences on what speaks against a verdict."""
    opinion, doubts = verdict.opinion, []
    against = [quoted(seen.text) for seen in incident.observations if seen.id in opinion.against]
    if against or opinion.missing:
        doubts.append(f"Against it: {'; '.join([*against[:PAGE], *opinion.missing])}")
    if rivals := _rivals(line, opinion):
        doubts.append(f"Other candidates: {', '.join(rivals)}.")
    if verdict.second_opinion:
        doubts.append(f"The built-in reasoner disagrees: {conclusion(line, verdict.second_opinion)}.")
    return doubts


def _readings(status: LineStatus) -> list[str]:
    readings = (
        (status.amps, "motor current {:.1f} A"),
        (status.speed_mps, "belt speed {:.2f} m/s"),
        (status.parcels_per_min, "{:.0f} parcels a minute"),
    )
    known = [form.format(value) for value, form in readings if value is not None]
    return [f"Readings: {', '.join(known)}."] if known else []
