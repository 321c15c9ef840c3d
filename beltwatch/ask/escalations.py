"""When a person must take over, and what the reviewer is told."""

from agent.guardrails import RuleMatch
from agent.observations import SIGN_KINDS
from agent.verdicts import UNKNOWN, Opinion
from beltwatch.ask.line import AlarmEntry, LineFacts
from beltwatch.ask.words import quoted
from beltwatch.store.records import Escalation, Priority
from sim.events import AlarmCode

EXPLAINED_AT = 0.5
UNEXPLAINED_S = 300
UNEXPLAINED_SYMPTOMS = 3
SERIOUS_CODES = (AlarmCode.ESTOP, AlarmCode.THERMAL_TRIP, AlarmCode.OVERCURRENT_TRIP, AlarmCode.DRIVE_FAULT)
UNANSWERED = "The agent could not answer"

HELP_IS_COMING = "We have your report. Keep the line stopped and everyone clear, and tell us where you are."
LOOKING_INTO_IT = "I have read your message and am looking at the line now. What do you see?"
WILL_INSPECT = "The cause is not known. Keep the line stopped and locked out until maintenance has inspected it."


def of_ruling(ruling: RuleMatch, message: str) -> Escalation:
    if ruling.rule.urgent:
        return Escalation(ruling.rule.reason, Priority.URGENT, message, HELP_IS_COMING)
    return on_request(ruling.rule.reason, message)


def on_request(reason: str, message: str) -> Escalation:
    return Escalation(reason, Priority.NORMAL, message, LOOKING_INTO_IT)


def of_unexplained(line: LineFacts) -> Escalation | None:
    """An incident with a serious alarm still active, whose cause is unknown after five minutes or three symptoms."""
    diagnosis = line.diagnosis
    if diagnosis is None or _explains(diagnosis.verdict.opinion):
        return None
    symptoms = [each for each in diagnosis.observations if each.kind in SIGN_KINDS]
    status = line.status()
    serious = [each for each in status.alarms if _is_serious(each)] if status else []
    if not (serious and symptoms):
        return None
    if len(symptoms) < UNEXPLAINED_SYMPTOMS and line.now_t - symptoms[0].t < UNEXPLAINED_S:
        return None
    incident = diagnosis.verdict.incident
    message = f"Incident {incident}: {quoted(serious[0].text)} is active and the agent cannot name the cause."
    return Escalation("A serious incident stays unknown", Priority.HIGH, message, WILL_INSPECT, incident)


def _explains(opinion: Opinion) -> bool:
    """A best guess that is more likely wrong than right leaves the cause unknown."""
    return opinion.cause != UNKNOWN and (opinion.stage.calls_for_advice or opinion.confidence >= EXPLAINED_AT)


def _is_serious(alarm: AlarmEntry) -> bool:
    """Typed alarms come without a priority, so the code counts too."""
    return alarm.priority == 1 or alarm.code in SERIOUS_CODES
