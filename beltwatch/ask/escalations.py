"""When a person must take over, and what the reviewer is told."""

from agent.guardrails import RuleMatch
from agent.observations import SIGN_KINDS
from agent.verdicts import UNKNOWN, Opinion
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.words import quoted
from beltwatch.store.records import AlarmRecord, Escalation, Priority
from sim.events import AlarmCode

EXPLAINED_AT = 0.5
UNEXPLAINED_S = 300
UNEXPLAINED_SIGNS = 3
SERIOUS_CODES = (AlarmCode.ESTOP, AlarmCode.THERMAL_TRIP, AlarmCode.OVERCURRENT_TRIP, AlarmCode.DRIVE_FAULT)
UNANSWERED = "The agent could not answer"

HELP_IS_COMING = "We have your report. Keep the line stopped and everyone clear, and tell us where you are."
LOOKING_INTO_IT = "I have read your message and am looking at the line now. What do you see?"
WILL_INSPECT = "The cause is not known. Keep the line stopped and locked out until maintenance has inspected it."


def of_rule(match: RuleMatch, message: str) -> Escalation:
    """Escalate a message that set off a guardrail."""
    if match.rule.urgent:
        return Escalation(match.rule.reason, Priority.URGENT, message, HELP_IS_COMING)
    return on_request(match.rule.reason, message)


def on_request(reason: str, message: str) -> Escalation:
    """Escalate a message because its writer wants a person."""
    return Escalation(reason, Priority.NORMAL, message, LOOKING_INTO_IT)


def of_unexplained(line: StoredLine) -> Escalation | None:
    """Escalate an incident with a serious alarm and no known cause after five minutes or three signs."""
    if line.verdict is None or _explains(line.verdict.opinion) or line.status is None:
        return None
    serious = [alarm for alarm in line.status.alarms if _is_serious(alarm)]
    incident = line.incident if serious else None
    if incident is None or incident.verified:
        return None
    signs = [seen for seen in incident.observations if seen.kind in SIGN_KINDS]
    if not signs or (len(signs) < UNEXPLAINED_SIGNS and line.now_t - signs[0].t < UNEXPLAINED_S):
        return None
    message = f"Incident {incident.number}: {quoted(serious[0].text)} is active and the agent cannot name the cause."
    return Escalation("A serious incident stays unknown", Priority.HIGH, message, WILL_INSPECT, incident.number)


def _explains(opinion: Opinion) -> bool:
    """Whether a verdict names a cause. A guess that is more likely wrong than right does not count."""
    return opinion.cause != UNKNOWN and (opinion.stage.calls_for_advice or opinion.confidence >= EXPLAINED_AT)


def _is_serious(alarm: AlarmRecord) -> bool:
    """Whether an alarm is serious by its priority or, since typed alarms have none, by its code."""
    return alarm.priority == 1 or alarm.code in SERIOUS_CODES
