"""Recognising a question about a state of the line, such as "has it been locked out?", which may mean the present."""

import re

from beltwatch.ask.history import History
from beltwatch.ask.questions.tagging import Clause
from beltwatch.store.records import Lookup

STATE_OF_ACTION = {"start": "running"}
PLURALS = r"\b(jams|incidents|stops|stoppages|failures|trips|estops|repairs|slips|overloads)\b"
OF_THE_RECORD = re.compile(
    r"\b(ever|never|anything|times|at (any|some) (point|time|stage)|in the past|previously|earlier|on record)\b"
    rf"|{PLURALS}|\b(lockouts|restarts|resets|checks|advisories|advisorys|recommendations|decisions)\b"
)
UP_TO_NOW = re.compile(r"(for |in |on |during )?(today|tonight|this \w+)")
WORK_DONE = re.compile(r"(have|are) (the |all )*(repairs|checks) ")  # a plural that still means the present
IN_THE_PRESENT_TENSE = re.compile(r"(\w+ )?(is|are|has|have)\b")
NOT_OF_ONE_STATE = ("asks", "lists", "number", "total", "above", "below", "than", "more", "fewer", "signals", "limit")


def state_lookup(clause: Clause, history: History) -> Lookup | None:
    """The lookup that gives the present state, unless the question is plainly about the past or about no state."""
    if not _may_mean_now(clause):
        return None
    names_another = clause.any("person", "cause") and not _may_be_the_latest(clause, history)
    if names_another and "period" in clause:
        return None
    if "decisions" in clause.all("what"):
        if "state" not in clause or names_another:
            return None
        return Lookup("advisory_status", {"whether": clause.all("state")[-1], **_without_yes_or_no(clause)})
    states = _states(clause)
    if not states or (names_another and "past" in clause and "person" in clause):
        return None
    arguments = {"whether": states[0], **_without_yes_or_no(clause)}
    if states[1:]:
        arguments["also"] = states[1:]
    if names_another:
        arguments["facts_only"] = True
    return Lookup("line_status", arguments)


def _may_mean_now(clause: Clause) -> bool:
    """Whether it is a yes-or-no question with nothing in it that ties it to the past."""
    has_a_verb_of_state = clause.any("act", "state") and not clause.any("opens", "asks", "lists")
    if not (clause.asks_yes_or_no or has_a_verb_of_state) or clause.any("route", "topic", *NOT_OF_ONE_STATE):
        return False
    if OF_THE_RECORD.search(WORK_DONE.sub("", clause.text)):
        return False
    if clause.one("pick") not in ("", "last") or "skip" in clause:
        return False
    if "pick" in clause and ("now" not in clause or clause.any("person", "kind")):
        return False
    if "relation" in clause and "period" in clause:
        return False
    if "period" not in clause:
        return True
    period = " ".join(clause.said("period"))
    if "person" in clause or not UP_TO_NOW.fullmatch(period):
        return False
    is_work_today = bool({"lock_out", "repair"} & set(clause.all("act"))) and period in ("today", "this shift")
    return is_work_today or IN_THE_PRESENT_TENSE.match(clause.text) is not None


def _states(clause: Clause) -> list[str]:
    """The states that the question names, as the status tool calls them."""
    if "alarms" in clause.all("what"):
        if "acknowledged" in clause.all("state"):
            return ["acknowledge"]
        return ["alarms_clear"] if "repair" in clause.all("act") else []
    states = [STATE_OF_ACTION.get(action, action) for action in clause.all("act")]
    if "verified" in clause.all("state"):
        states.append("verified")
    if re.search(r"\b(safe|made (it|the line) safe)\b", clause.text):
        states = [state for state in states if state != "lock_out"] + ["safe"]
    is_a_count = re.search(r"\b(there|any|an?)\b", clause.text) and "past" in clause
    if clause.any("cause", "search", "part") or is_a_count or ("person" in clause and not states):
        return states
    halts = [kind for kind in clause.all("kind") if kind in ("estop", "trip")]
    if halts and states in (["reset"], ["repair"]):  # "is the trip cleared?"
        return ["reset"]
    if "stops" in clause.all("what") and not halts:
        states.append("stopped")
    return list(dict.fromkeys([*states, *halts, *clause.all("whether")]))


def _may_be_the_latest(clause: Clause, history: History) -> bool:
    """Whether the cause that the question names, if any, could be that of the present trouble."""
    incidents = history.incidents
    if "cause" not in clause or not incidents:
        return True
    return not incidents[-1].causes or clause.one("cause") in incidents[-1].causes


def _without_yes_or_no(clause: Clause) -> dict[str, object]:
    """The argument that leaves out "Yes" and "No", for a question that says more than the tool can test."""
    is_narrower = clause.any("not", "or", "person", "relation", "check")
    is_narrower |= "period" in clause and clause.all("act") != ["lock_out"]  # whose last time the tool gives anyway
    is_of_some_alarms = "alarms" in clause.all("what") and clause.any("kind", "part", "search", "cause")
    return {"facts_only": True} if is_narrower or is_of_some_alarms else {}
