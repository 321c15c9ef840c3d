"""The tool that says what to do. Every answer begins with making the line safe."""

from dataclasses import replace
from typing import Literal, NewType

from agent.catalogue import Catalogue
from agent.guardrails.rules import CALL_FOR_HELP
from agent.reasoners.advisories import steps_for
from agent.verdicts import CONFIRMED_AT, Opinion, Stage
from beltwatch.ask.line import LineFacts
from beltwatch.ask.records import WITHHELD, ToolResult
from beltwatch.ask.tools.diagnoses import conclusion, decision, episode_line, lessons, no_incident, numbered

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
Topic = NewType("Topic", str)  # a model is offered `topics`
LATEST = Topic("latest")


def topics(catalogue: Catalogue) -> tuple[str, ...]:
    return LATEST, *catalogue.causes, *PROCEDURES


def playbook(line: LineFacts, topic: Topic = LATEST, *, whether: Literal["", "may", "must"] = "") -> ToolResult:
    """What to check and do: for the latest verdict, for a kind of fault, or a safe procedure."""
    if whether:
        told = playbook(line, topic)
        return replace(told, headline=f"{'Yes.' if whether == 'must' else _permission(line, topic)} {told.headline}")
    if topic == "lock_out" and (own := line.catalogue.lock_out):
        return ToolResult(f"{PROCEDURES[topic].headline} This is the site's procedure:", numbered(own))
    if topic in PROCEDURES:
        return PROCEDURES[topic]
    if line.withheld:
        return WITHHELD
    if topic not in line.catalogue.causes:
        return _for_the_latest(line)
    cause = line.catalogue.causes[topic]
    steps = steps_for(line.catalogue, Opinion(Stage.WATCHING, topic, 0.0, ""))
    return ToolResult(
        f"Signs of {cause.label}: {cause.summary}. {_first_move(line.catalogue, cause.check)}",
        (*numbered(steps), NEEDS_APPROVAL),
    )


def _permission(line: LineFacts, topic: str) -> str:
    """Never a yes: only someone at the line can see that it is safe."""
    status = line.status()
    if status and topic == "lock_out" and not status.locked_out:
        return "No: the line is not locked out."
    if status and topic == "restart" and (status.locked_out or status.alarms):
        return f"No: {'the line is locked out' if status.locked_out else 'an alarm is active'}."
    return "I cannot tell from here that it is safe."


def _for_the_latest(line: LineFacts) -> ToolResult:
    diagnosis = line.diagnosis
    if diagnosis is None:
        status = line.status()
        act = (
            "Alarms are active: make the line safe, and see Review."
            if status and status.alarms
            else "No alarm is active."
        )
        return ToolResult(f"{no_incident(line)}. {act} Name a fault to see its playbook.")
    verdict, opinion = diagnosis.verdict, diagnosis.verdict.opinion
    advisory = next((each for each in line.advisories() if each.incident == verdict.incident), None)
    about = f"Incident {verdict.incident}{', now closed' if diagnosis.over else ''}: {conclusion(line, opinion)}."
    catalogue, episode = line.catalogue, next((e for e in line.episodes if e.incident == verdict.incident), None)
    if episode and episode.written:  # a person's word comes before the agent's
        about, opinion, advisory = (
            f"{episode_line(line, episode)}.",
            Opinion(Stage.WATCHING, episode.written, 0.0, ""),
            None,
        )
    elif advisory and advisory.true_cause:
        about, opinion = decision(line, advisory), Opinion(Stage.WATCHING, advisory.true_cause, 0.0, "")
        catalogue = catalogue.knowing({advisory.true_cause: advisory.true_steps})
    elif advisory and advisory.status == "rejected":
        return ToolResult(f"{decision(line, advisory)} Do not follow its steps: ask the reviewer what to check.")
    check = opinion.check or (
        line.catalogue.causes[opinion.cause].check if opinion.cause in line.catalogue.causes else None
    )
    standing = decision(line, advisory) if advisory and not advisory.true_cause else NEEDS_APPROVAL
    steps = steps_for(catalogue, opinion, returning=verdict.returning)
    return ToolResult(
        f"{about} {_first_move(catalogue, check)}",
        (*numbered(steps), *(each for each in lessons(line, verdict) if about not in each), standing),
    )


def _first_move(catalogue: Catalogue, check: str | None) -> str:
    move = catalogue.check(check).label if check else "Have maintenance inspect the line"
    return f"{move}, and lock out before anyone reaches in."
