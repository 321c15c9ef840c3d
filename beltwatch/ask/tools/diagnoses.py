"""Tools that report what the agent concluded, what it remembers and what reviewers decided."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from agent.memory.episodes import Episode
from agent.memory.likeness import ALIKE_AT, codes_of, overlap, pattern_of
from agent.tokens import one_line
from agent.verdicts import UNKNOWN, Candidate, Opinion, Stage, Verdict
from beltwatch.ask.line import AdvisoryEntry, AlarmEntry, Diagnosis, LineFacts, LineStatus
from beltwatch.ask.records import WITHHELD, Skip, ToolResult
from beltwatch.ask.tools.states import Answer, Present, State, yes_or_no
from beltwatch.ask.words import counted, joined, quoted
from beltwatch.store.records import Lookup
from sim.events import day_and_clock

PAGE = 5
MAX_EVIDENCE_LINES = 8
MIN_RIVAL_P = 0.005


def conclusion(line: LineFacts, opinion: Opinion) -> str:
    """The cause and its place, then `(confirmed, 93%)`."""
    if opinion.cause in (None, UNKNOWN):
        return f"cause unknown ({opinion.stage})"
    named = line.catalogue.title(opinion.cause or UNKNOWN, opinion.also, opinion.place)
    return f"{named} ({opinion.stage}, {min(opinion.confidence, 0.99):.0%})"


def alarm_line(alarm: AlarmEntry) -> str:
    state = "active" if alarm.active else "cleared"
    by = f"acknowledged by {one_line(alarm.acknowledged_by, 60)}" if alarm.acknowledged_by else "not acknowledged"
    note = f"; note: {quoted(alarm.notes[-1])}" if alarm.notes else ""
    return f"- {day_and_clock(alarm.t)} {quoted(alarm.text)} (priority {alarm.priority}, {state}, {by}{note})"


def line_status(
    line: LineFacts, *, whether: State = "", also: tuple[State, ...] = (), cause: str = "", facts_only: bool = False
) -> ToolResult:
    """The line's state, readings and active alarms, and the agent's latest verdict."""
    status, diagnosis = line.status(), line.diagnosis
    if status is None:
        return ToolResult(f"Nothing is recorded for {line.name}: it has not run yet.")
    alarms = tuple(map(alarm_line, status.alarms[:PAGE]))
    headline = f"{_state(line, status)} {_verdict(line, diagnosis)}"
    if whether:
        present = Present(line, status, cause)
        findings = [present.of(state) for state in (whether, *also)]
        answer = min((finding.answer for finding in findings), key=list(Answer).index)
        facts = dict.fromkeys(finding.text for finding in findings if finding.text)
        headline = " ".join([*facts, headline] if facts_only else [answer, *facts, headline])
    if diagnosis is None:
        return ToolResult(headline, (*_readings(status), *alarms), earlier=Lookup("alarm_history"))
    incident = diagnosis.verdict.incident
    advisory = next((each for each in line.advisories() if each.incident == incident), None)
    return ToolResult(
        headline,
        (
            *lessons(line, diagnosis.verdict),
            *_readings(status),
            *alarms,
            *([decision(line, advisory)] if advisory else []),
        ),
        (f"The verdict, by {diagnosis.verdict.reasoner}: {diagnosis.verdict.opinion.text}",),
        Lookup("similar_incidents", {"alike": False}),
    )


def verdict_evidence(
    line: LineFacts, *, cause: str = "", whether: Literal["", "cause", "sure", "other"] = ""
) -> ToolResult:
    """Why the agent thinks what it does: the evidence for and against its latest verdict, and the rival causes."""
    diagnosis = line.diagnosis
    if diagnosis is None:
        return (
            WITHHELD
            if line.withheld
            else ToolResult(f"{no_incident(line)} on this line, so there is no verdict to explain.")
        )
    verdict, opinion = diagnosis.verdict, diagnosis.verdict.opinion
    cited = [each for each in diagnosis.observations if each.id in opinion.evidence]
    against = [quoted(each.text) for each in diagnosis.observations if each.id in opinion.against]
    against = [*against[:PAGE], *opinion.missing]
    rivals = [
        f"{line.catalogue.label(each.cause)} {each.p:.0%}" for each in opinion.candidates if _is_rival(each, opinion)
    ]
    basis = (
        f"rests on {counted(len(cited), 'observation')}, first {quoted(cited[0].text)}"
        if cited
        else "has no firm evidence"
    )
    details = [f"- {day_and_clock(each.t)} {quoted(each.text)}" for each in cited[:MAX_EVIDENCE_LINES]]
    details += [f"Against it: {'; '.join(against)}"] if against else []
    details += [f"Other candidates: {', '.join(rivals[:3])}."] if rivals else []
    details += (
        [f"The built-in reasoner disagrees: {conclusion(line, other)}."] if (other := verdict.second_opinion) else []
    )
    headline = f"The verdict on incident {verdict.incident}, {conclusion(line, opinion)}, {basis}."
    if cause and cause not in (opinion.cause, opinion.also):
        chance = next((each.p for each in opinion.candidates if each.cause == cause), 0)
        headline += f" It gives {line.catalogue.label(cause)} {f'{chance:.0%}' if chance >= 0.01 else 'under 1%'}."
    if whether == "other":
        headline = f"It could be {joined(rivals[:3], 'or')}. {headline}" if rivals else headline
    answers = {
        "cause": None if opinion.cause == UNKNOWN else cause in (opinion.cause, opinion.also),
        "sure": opinion.stage is Stage.CONFIRMED,
        "other": bool(rivals) or opinion.stage is not Stage.CONFIRMED,
    }
    return ToolResult(
        f"{yes_or_no(answers[whether])} {headline}" if whether else headline,
        (*details, *lessons(line, verdict)),
        (f"In the words of {verdict.reasoner}, with {verdict.memory} memory: {opinion.text}",),
        Lookup("similar_incidents", {"alike": False}),
    )


def similar_incidents(
    line: LineFacts,
    alike: Annotated[bool, Field(description="False for every earlier incident")] = True,
    skip: Skip = 0,
) -> ToolResult:
    """Remembered incidents before the latest that look like it, newest first, with what people found."""
    diagnosis = line.diagnosis
    if diagnosis is None:
        return WITHHELD if line.withheld else ToolResult(f"I cannot compare it. {no_incident(line)} on this line.")
    incident = diagnosis.verdict.incident
    episodes = [each for each in reversed(line.episodes) if each.incident < incident]
    if alike:
        codes = codes_of(pattern_of(diagnosis.observations))
        episodes = [each for each in episodes if overlap(codes, codes_of(each.pattern)) >= ALIKE_AT]
    page = episodes[skip : skip + PAGE]
    like = f" like incident {incident}" if alike else ""
    earlier = Lookup("similar_incidents", {"alike": alike, "skip": skip + 1})
    if not page:
        return ToolResult(
            f"{'' if skip or not alike else 'No. '}Memory holds no earlier incident{like}.", earlier=earlier
        )
    lead = f"Yes: memory holds {counted(len(episodes), 'earlier incident')}{like}. The last:"
    return ToolResult(
        f"{lead if alike and not skip else 'Before that:'} {episode_line(line, page[0])}.",
        more=tuple(f"- {episode_line(line, each)}" for each in page[1:]),
        earlier=earlier,
    )


def advisory_status(line: LineFacts, skip: Skip = 0, *, whether: str = "", facts_only: bool = False) -> ToolResult:
    """The latest advisory: its steps, and whether a reviewer has approved or rejected it."""
    if line.withheld:
        return WITHHELD
    advisories = line.advisories()[skip:]
    earlier = Lookup("advisory_status", {"skip": skip + 1})
    steps: tuple[str, ...] = ()
    holds = False
    if not advisories:
        headline = f"There is no {'earlier ' if skip else ''}advisory on this line."
    elif not skip and _has_later_trouble(line, advisories[0]):
        headline = f"There is no advisory for the latest trouble. Before it: {decision(line, advisories[0])}"
    else:
        advisory = advisories[0]
        headline = decision(line, advisory)
        holds = advisory.decided_by is not None if whether == "decided" else advisory.status == whether
        if advisory.status != "rejected":
            steps = numbered(advisory.steps)
    if whether and not facts_only:
        headline = f"{yes_or_no(holds)} {headline}"
    return ToolResult(headline, steps, earlier=earlier)


def _has_later_trouble(line: LineFacts, advisory: AdvisoryEntry) -> bool:
    """Whether a decided advisory belongs to an incident before the latest."""
    incidents = line.history.happenings("incidents")
    return advisory.decided_by is not None and bool(incidents) and incidents[-1].number != advisory.incident


def decision(line: LineFacts, advisory: AdvisoryEntry) -> str:
    named = f"Advisory {advisory.id}, {advisory.title},"
    if advisory.decided_by is None:
        return f"{named} is waiting for a reviewer: it is not approved."
    reason = f": {quoted(advisory.reason)}" if advisory.reason else ""
    cause = f" They named {line.catalogue.label(advisory.true_cause)} as the cause." if advisory.true_cause else ""
    return f"{named} was {advisory.status} by {one_line(advisory.decided_by, 60)}{reason}.{cause}"


def episode_line(line: LineFacts, episode: Episode) -> str:
    return episode.describe(line.catalogue).removesuffix(".")


def lessons(line: LineFacts, verdict: Verdict) -> tuple[str, ...]:
    """What people have said of this incident, and of the earlier ones that its verdict cites."""
    leads = dict.fromkeys(verdict.opinion.episodes, "It is like an earlier one.") | {
        verdict.incident: "It is verified."
    }
    verified = (each for each in reversed(line.episodes) if each.incident in leads and each.outcomes)
    return tuple(f"{leads[each.incident]} {episode_line(line, each)}." for each in verified)


def numbered(steps: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{number}. {step}" for number, step in enumerate(steps, start=1))


def no_incident(line: LineFacts) -> str:
    return "Nothing is remembered of the latest incident" if line.has_gaps else "There has been no incident"


def _is_rival(candidate: Candidate, opinion: Opinion) -> bool:
    return candidate.cause not in (opinion.cause, opinion.also) and candidate.p >= MIN_RIVAL_P


def _state(line: LineFacts, status: LineStatus) -> str:
    state = {None: "", "emergency stop": "in an emergency stop"}.get(status.state, str(status.state))
    state += " and locked out" if status.locked_out else ""
    alarms = counted(len(status.alarms), "active alarm")
    if status.live:
        return f"{line.name} is {state}, with {alarms}."
    return (
        f"When last recorded, {day_and_clock(line.now_t)}, {line.name} "
        f"{f'was {state}, with' if state else 'had'} {alarms}."
    )


def _verdict(line: LineFacts, diagnosis: Diagnosis | None) -> str:
    if diagnosis is None:
        return "The agent's diagnosis is withheld for this exercise." if line.withheld else f"{no_incident(line)}."
    verdict = diagnosis.verdict
    if diagnosis.over:
        return f"Incident {verdict.incident} is closed; its last verdict was {conclusion(line, verdict.opinion)}."
    return f"Verdict on incident {verdict.incident}: {conclusion(line, verdict.opinion)}."


def _readings(status: LineStatus) -> tuple[str, ...]:
    readings = (
        (status.amps, "motor current {:.1f} A"),
        (status.speed_mps, "belt speed {:.2f} m/s"),
        (status.parcels_per_min, "{:.0f} parcels a minute"),
    )
    known = [form.format(value) for value, form in readings if value is not None]
    return (f"Readings: {', '.join(known)}.",) if known else ()
