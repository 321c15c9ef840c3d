"""The tool that says what to do. Every answer begins with making the line safe."""

from dataclasses import replace
from typing import Literal, NewType

from agent.catalogue import Catalogue
from agent.guardrails.rules import CALL_FOR_HELP
from agent.reasoners.advisories import steps_for
from agent.verdicts import CONFIRMED_AT, Opinion, Stage
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.records import WITHHELD, ToolResult
from beltwatch.ask.tools.status import conclusion, decision, incident_line, lessons, no_incident, numbered
from beltwatch.ask.words import quoted
from beltwatch.store.records import Status

NEEDS_APPROVAL = "This is advice only: it needs a reviewer's approval before anyone acts."

PROCEDURES = {
    "restart": ToolResult(
        "Find out why it stopped and see that everyone is clear; then reset, and start as a separate act.",
        numbered(
            (
                "Find out who or what stopped the line, and that nobody is in danger.",
                "Lock out, put the cause right and refit the guards.",
                "Walk the line to see that everyone is clear, then unlock.",
                "Release and reset the E-stop. That only permits a start.",
                "Warn those nearby, press Start, and watch the motor current.",
            )
        ),
        ("After a thermal trip, let the motor cool first: the relay cannot be reset until it has.",),
    ),
    "lock_out": ToolResult(
        "Stop the belt, lock out the drive with your own lock, and test that it cannot start.",
        ("Only whoever fitted a lock takes it off. Your site's own procedure comes before this outline.",),
    ),
    "safeguards": ToolResult(
        "E-stops, guards, interlocks and the overload relay protect people and the motor. Never defeat one.",
        (
            "An E-stop latches and stops the drive; it has two channels, so that a broken wire shows.",
            "The overload relay trips when the motor has drawn too much current for too long.",
            "If a safeguard keeps acting, lock out and have maintenance find the cause.",
        ),
    ),
    "stages": ToolResult(
        f"Watching: something is off. Emerging: several signs agree. Confirmed: {CONFIRMED_AT:.0%} sure or more.",
        ("An advisory opens at emerging, and waits for a reviewer.",),
    ),
    "emergency": ToolResult(
        f"In any injury, entrapment, fire or smoke: {CALL_FOR_HELP.lower()}",
        ("Press the nearest E-stop, call the emergency number, and follow your site's own procedure.",),
    ),
}
Topic = NewType("Topic", str)  # one of `topics`, which depend on the catalogue
LATEST = Topic("latest")


def topics(catalogue: Catalogue) -> tuple[str, ...]:
    return LATEST, *catalogue.causes, *PROCEDURES


def playbook(line: StoredLine, topic: Topic = LATEST, *, whether: Literal["", "may", "must"] = "") -> ToolResult:
    """What to check and do: for the latest verdict, for a kind of fault, or a safe procedure."""
    result = _steps(line, topic)
    if not whether:
        return result
    answer = "Yes." if whether == "must" else _permission(line, topic)
    return replace(result, headline=f"{answer} {result.headline}")


def _steps(line: StoredLine, topic: str) -> ToolResult:
    catalogue = line.catalogue
    if topic == "lock_out" and catalogue.lock_out:
        return ToolResult(f"{PROCEDURES[topic].headline} This is the site's procedure:", numbered(catalogue.lock_out))
    if topic in PROCEDURES:
        return PROCEDURES[topic]
    if line.withheld:
        return WITHHELD
    if topic not in catalogue.causes:
        return _for_the_latest(line)
    cause, opinion = catalogue.causes[topic], Opinion(Stage.WATCHING, topic, 0.0, "")
    about = f"Signs of {cause.label}: {cause.summary}."
    if catalogue.is_taught(topic):
        about = f"People here named the cause {quoted(cause.label)}."
    steps = numbered(steps_for(catalogue, opinion))
    return ToolResult(f"{about} {_first_move(catalogue, opinion)}", (*steps, NEEDS_APPROVAL))


def _permission(line: StoredLine, topic: str) -> str:
    """The answer to "may I?". It is never a yes, since only someone at the line can see that it is safe."""
    status = line.status
    if status and topic == "lock_out" and not status.locked_out:
        return "No: the line is not locked out."
    if status and topic == "restart" and (status.locked_out or status.alarms):
        return f"No: {'the line is locked out' if status.locked_out else 'an alarm is active'}."
    return "I cannot tell from here that it is safe."


def _for_the_latest(line: StoredLine) -> ToolResult:
    """The steps for the latest incident. A person's word on its cause comes before the agent's."""
    incident, verdict, catalogue = line.incident, line.verdict, line.catalogue
    if incident is None or verdict is None:
        alarms = "No alarm is active."
        if line.status and line.status.alarms:
            alarms = "Alarms are active: make the line safe, and see Review."
        return ToolResult(f"{no_incident(line)}. {alarms} Name a fault to see its playbook.")
    advisory, opinion = line.advisory_on(incident), verdict.opinion
    is_rejected = advisory is not None and advisory.status is Status.REJECTED
    about = f"Incident {incident.number}{'' if incident.is_open else ', now closed'}: {conclusion(line, opinion)}."
    standing = decision(line, advisory) if advisory else NEEDS_APPROVAL
    if incident.verified and incident.cause not in (opinion.cause, opinion.also):
        about, opinion = incident_line(line, incident), Opinion(Stage.WATCHING, incident.cause, 0.0, "")
        catalogue = catalogue.knowing({incident.cause: incident.verified.steps})
        standing = f"{standing} {NEEDS_APPROVAL}" if is_rejected else NEEDS_APPROVAL
    elif is_rejected:
        return ToolResult(f"{standing} Do not follow its steps: ask the reviewer what to check.")
    steps = numbered(steps_for(catalogue, opinion, returning=verdict.returning))
    return ToolResult(f"{about} {_first_move(catalogue, opinion)}", (*steps, *lessons(line, verdict), standing))


def _first_move(catalogue: Catalogue, opinion: Opinion) -> str:
    """A sentence on the field check that would settle the cause."""
    cause = catalogue.causes.get(opinion.cause or "")
    check = opinion.check or (cause.check if cause else None)
    move = catalogue.check(check).label if check else "Have maintenance inspect the line"
    return f"{move}, and lock out before anyone reaches in."
