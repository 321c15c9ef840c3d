"""Which tool answers a question. One that is not wholly understood gets no tool, and the nearest questions instead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from beltwatch.ask.happenings import HistoryFacts
from beltwatch.ask.questions.queries import QueryReader
from beltwatch.ask.questions.states import state_lookup
from beltwatch.ask.questions.tagging import Clause, Tagger
from beltwatch.ask.tools.phrasing import question_for
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import as_typed, plain
from beltwatch.store.records import Lookup

MAX_LOOKUPS = 3
MAX_WORDS = 120
SUBJECTS = (
    "what",
    "cause",
    "kind",
    "act",
    "search",
    "route",
    "whether",
    "topic",
    "signals",
    "part",
)
NARROWING = ("period", "cause", "person", "conveyor", "number", "above", "below", "pick", "search", "total")
OF_THE_PAST = ("period", "person", "number", "total", "asks", "above", "below", "lists", "than")
RESTRICTS = r"\b(only|except|excluding|ignor\w+|counting|without|apart|but|by|per|unless|includ\w+)\b"
SPEAKS_OF_SELF = r"(i|my|we|our|just|for|it|the boss|boss|manager|need|asking|sorry|thanks|thank|cheers|no rush)\b"
PLANTS_HAVE_NO_PRESENT = "a plant's history has no present state, verdict or advisory"
FOLLOWS_UP = r"(and|what about|how about)\b"
REFERS_BACK = r"\b(it|that|them|those|that one|they)$|\b(of (them|those)|was (it|that)|did (it|that))\b"


@dataclass(frozen=True, slots=True)
class Understanding:
    lookups: tuple[Lookup, ...] = ()
    query: HistoryQuery | None = None  # for a follow-up to build on
    unplaced: tuple[str, ...] = ()  # words that were not understood, as typed
    nearest: tuple[str, ...] = ()  # questions that can be answered
    reason: str = ""  # why it cannot be answered, though it was understood


def understand(question: str, history: HistoryFacts, earlier: HistoryQuery | None = None) -> Understanding:
    """Each sentence may ask something of its own. `earlier` is the last question's query."""
    if len(question.split()) > MAX_WORDS:
        return Understanding(reason="it is too long for me to read; ask one thing at a time")
    tagger, found = Tagger(history), list[Understanding]()
    parts = re.split(r"\?|,? and (?=(?:wh\w+|how|ha[sv]e?|did|is|was)\b)", question, flags=re.IGNORECASE)
    clauses = [_without_asides(tagger, words) for words in map(plain, parts) if words]
    asked = [each for index, each in enumerate(clauses) if not (index and _is_an_aside(each, leads=False))]
    for clause in asked:
        found.append(_of_clause(clause, history, earlier))
        earlier = found[-1].query or earlier
    if failed := next((each for each in found if not each.lookups), None if found else Understanding()):
        nearest = (each for each in failed.nearest if _of_clause(_without_asides(tagger, plain(each)), history).lookups)
        return Understanding((), None, failed.unplaced, tuple(dict.fromkeys(nearest)), failed.reason)
    lookups = [each for understood in found for each in understood.lookups]
    return Understanding(
        tuple(each for i, each in enumerate(lookups) if each not in lookups[:i])[:MAX_LOOKUPS], found[-1].query
    )


def _without_asides(tagger: Tagger, words: str) -> Clause:
    """Such as "Just back from lunch," before a question, or "I need it for the report" after one."""
    pieces = [Clause(tagger.tag(each)) for each in words.split(" , ") if each.strip(" ,")]
    first = next((i for i, each in enumerate(pieces) if _asks(each)), None)
    if first is not None:
        pieces = [each for i, each in enumerate(pieces) if i == first or not _is_an_aside(each, leads=i < first)]
    joined = " ".join(each.text for each in pieces).replace(" ,", "")
    return Clause(tagger.tag(re.sub(r" for (my|the|a|our) (report|meeting|paperwork|notes|records|log)$", "", joined)))


def _asks(clause: Clause) -> bool:
    return clause.any("opens", "asks", "lists", "route") or clause.asks_yes_or_no


def _is_an_aside(clause: Clause, *, leads: bool) -> bool:
    if _asks(clause) or re.search(RESTRICTS, clause.text):
        return False
    is_of_self = re.match(SPEAKS_OF_SELF, clause.text) is not None
    if leads:
        return not clause.any(*NARROWING) and (is_of_self or not clause.any(*SUBJECTS))
    return not clause.any(*NARROWING, *SUBJECTS) and (is_of_self or not clause.any("unknown", "future", "loose"))


def _of_clause(clause: Clause, history: HistoryFacts, earlier: HistoryQuery | None = None) -> Understanding:
    if not history.conveyors and (of_a_state := _of_a_state(clause, history)):
        return of_a_state
    if earlier and (followed := _follow_up(clause, history, earlier)):
        return followed
    is_about_a_plant = bool(history.conveyors)
    lookups = _of_the_present(clause, history)
    if lookups and is_about_a_plant and lookups[0].tool == "shift_summary":
        incidents = QueryReader(clause, history).query.but(what="incidents", asks="list")
        lookups = [_lookup(incidents), _lookup(incidents.but(what="downtime", asks="each", by="conveyor"))]
    if lookups is None:
        has_subject = clause.any(*SUBJECTS) or (clause.any("period", "pick", "conveyor") and "happen" in clause.text)
        if re.fullmatch(r"(when|what time) did (it|this|that) (all )?(start|begin|happen)", clause.text):
            query = HistoryQuery(asks="when", pick="last")
            return Understanding((_lookup(query),), query)
        return (
            _of_history(clause, history)
            if has_subject
            else Understanding(unplaced=_typed(clause.said("unknown", "future")))
        )
    if unknown := clause.said("unknown", "future", "search"):
        nearest = _of_history(clause, history).nearest if clause.any("what", "cause") else ()
        return Understanding(unplaced=_typed(unknown), nearest=(*_present_questions(clause, history), *nearest)[:3])
    if is_about_a_plant and not all(each.tool == "query_history" or "topic" in each.arguments for each in lookups):
        return Understanding(reason=PLANTS_HAVE_NO_PRESENT, nearest=("What was the last incident?",))
    return Understanding(tuple(lookups))


def _of_a_state(clause: Clause, history: HistoryFacts) -> Understanding | None:
    """The present state first. Where the question also names a person, a cause or a period, the record follows."""
    lookup = state_lookup(clause, history)
    if lookup is None:
        return None
    if unknown := clause.said("unknown", "future"):
        return Understanding(unplaced=_typed(unknown), nearest=("What is happening?",))
    if "facts_only" not in lookup.arguments:
        return Understanding((lookup,))
    past = _of_history(clause, history)
    return Understanding((lookup, *past.lookups), past.query)


def _typed(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(as_typed, words)))


def _of_history(clause: Clause, history: HistoryFacts) -> Understanding:
    reader = QueryReader(clause, history)
    query = reader.query
    if not reader.unplaced:
        return Understanding((_lookup(query),), query)
    broad = query.without("asks", "by", "pick", "skip", "limit", "tested", "than", "number")
    near = [query] if query.is_of_a_signal else [query, broad.but(asks="count"), broad.but(asks="when", pick="last")]
    return Understanding(
        unplaced=_typed(reader.unplaced), nearest=tuple(question_for(each, history.catalogue) for each in near)
    )


def _lookup(query: HistoryQuery) -> Lookup:
    """The plainest questions go to the tools that are named for them."""
    if query.arguments == {"what": "alarms"}:
        return Lookup("alarm_history")
    return Lookup("query_history", query.arguments)


def _follow_up(clause: Clause, history: HistoryFacts, earlier: HistoryQuery) -> Understanding | None:
    """ "And yesterday?" changes a filter of the last query. "Who fixed it?" asks something else of the same thing."""
    if "route" in clause:
        return None
    is_a_change = re.match(FOLLOWS_UP, clause.text) and not (clause.any("asks", "act") or clause.one("opens") == "who")
    is_bare = not clause.any(*SUBJECTS, "period", "pick") and clause.any("asks", "opens")
    if not (
        is_a_change or is_bare or (re.search(REFERS_BACK, clause.text) and not clause.any("cause", "number", "period"))
    ):
        return None
    reader = QueryReader(clause, history)
    new, kept = reader.query.arguments, earlier.without("tested", "than").arguments
    if reader.unplaced or (not is_a_change and "asks" not in new):
        return None
    if not clause.any("what", "act", "kind"):
        new.pop("what", None)
    elif reader.query.what != earlier.what:
        if not is_a_change and earlier.what in ("incidents", "stops") and (earlier.pick != "all" or earlier.number):
            if earlier.skip or earlier.limit > 1:
                return None
            one = f"incident {earlier.number}" if earlier.number else f"the {earlier.pick} {earlier.what[:-1]}"
            kept |= {"around": f"during {one}"}
        dropped = ("what", "kind", "state", "search", *(() if is_a_change else ("pick", "skip", "limit", "number")))
        kept = {name: value for name, value in kept.items() if name not in dropped}
    if is_a_change:
        new = {name: value for name, value in new.items() if name not in ("asks", "by")}
    else:
        kept.pop("by", None)
    query = HistoryQuery(**kept | new)
    return Understanding((_lookup(query),), query)


def _of_the_present(clause: Clause, history: HistoryFacts) -> list[Lookup] | None:
    """Status, reasons, steps and summaries. None for a question about history."""
    routes, whats = clause.all("route"), clause.all("what")
    if re.fullmatch(r"(is|are) (\w+ ){1,2}(back )?(up and )?(running|going|moving)( again)?( yet| now)?", clause.text):
        return [Lookup("line_status", {"whether": "running"})]
    is_picked = any("pick" in each and "now" not in each for each in clause.words)
    is_dated = is_picked or clause.any(*OF_THE_PAST)
    if "summary" in routes and not clause.any("cause", "person", "number", "pick", "kind"):
        period = as_typed(" ".join(clause.said("period")))
        return [Lookup("shift_summary", {"period": period[:80]} if period else {})]
    if (
        "how" in routes
        and not ("why" in routes and not clause.any("act", "topic"))
        and not clause.any("person", "number")
    ):
        return None if clause.one("asks") not in ("", "when") or "period" in clause else [_steps(clause, history)]
    if "topic" in clause and not (is_dated or "past" in clause):
        return [_steps(clause, history)]
    if _asks_of_the_like(clause):
        return [Lookup("similar_incidents")]
    if "decisions" in whats:
        return _of_the_advisory(clause)
    if ("why" in routes and not clause.any("period", "person", "number")) or (
        clause.one("opens") == "why" and not is_dated
    ):
        return _reasons(clause)
    if is_dated or ("past" in clause and "now" not in clause and "status" not in routes):
        return _of_the_last_trouble(clause) if not is_dated else None
    return _status(clause, history)


def _asks_of_the_like(clause: Clause) -> bool:
    if clause.any("cause", "kind", "act", "period", "person", "conveyor") or set(clause.all("what")) - {"incidents"}:
        return False
    of_this = re.search(r"\b(this|that|it)\b", clause.text) and clause.one("opens") != "why"
    again = re.search(r"\b(before|ever|previously|in the past|already|last time|last happen\w*)\b", clause.text)
    return "similar" in clause.all("route") or bool(of_this and (again or clause.one("asks") in ("how_often", "count")))


def _of_the_advisory(clause: Clause) -> list[Lookup] | None:
    is_one = not re.search(r"\b(advisor(ies|ys)|recommendations|decisions|any\w*|ever|an)\b", clause.text)
    is_narrowed = clause.any("period", "person", "number", "cause", "part", "asks", "total", "skip", "limit_to")
    if not is_one or is_narrowed or clause.one("pick") not in ("", "last") or "incidents" in clause.all("what"):
        return None
    if clause.asks_yes_or_no and "state" in clause:
        return [Lookup("advisory_status", {"whether": clause.all("state")[-1]})]
    return None if "state" in clause or clause.one("opens") == "who" else [Lookup("advisory_status")]


def _reasons(clause: Clause) -> list[Lookup]:
    arguments: dict[str, Any] = (
        {"cause": clause.all("cause")[-1]} if "cause" in clause and "rivals" not in clause else {}
    )
    if clause.asks_yes_or_no:
        arguments["whether"] = "other" if "rivals" in clause else "cause" if arguments else "sure"
    is_of_a_stop = "stops" in clause.all("what") or clause.any("kind", "whether", "act")
    return [Lookup("verdict_evidence", arguments), *[Lookup("line_status")] * is_of_a_stop]


def _of_the_last_trouble(clause: Clause) -> list[Lookup] | None:
    """ "What stopped the line?" and "was it a jam?" are about the latest incident, though in the past tense."""
    if clause.asks_yes_or_no:
        return _reasons(clause) if "cause" in clause and re.match(r"was (it|that|this)\b", clause.text) else None
    is_bare = not clause.any("cause", "act", "part", "search") and clause.one("opens") == "what"
    if is_bare and re.match(
        r"what (just |has )?(caused|stopped|tripped|made|was the (\w+ )?(cause|reason))", clause.text
    ):
        return None if re.search(r"\b(stops|incidents|stoppages|faults|downtime)\b", clause.text) else _reasons(clause)
    return [Lookup("line_status")] if is_bare and re.search(r"happened$|wrong$", clause.text) else None


def _status(clause: Clause, history: HistoryFacts) -> list[Lookup] | None:
    whats, is_yes_or_no = set(clause.all("what")), clause.asks_yes_or_no
    if "signals" in clause and not whats:
        return [Lookup("signal_statistics", {"signal": each}) for each in ("current", "speed")]
    is_plural = re.search(
        r"\b(jams|incidents|stops|stoppages|failures|trips|estops|repairs|slips|overloads)\b", clause.text
    )
    if whats - {"incidents", "stops"} or is_plural or clause.one("opens") == "who" or "search" in clause:
        return None
    if clause.text.startswith("which ") and {"part", "conveyor"} & set(clause.all("group")):
        return None
    if history.conveyors and clause.any("what", "cause", "kind") and "now" not in clause:
        return None
    if not (clause.any("route", "whether", "what", "cause", "kind", "part", "act") or "cause" in clause.all("group")):
        return None
    if not is_yes_or_no:
        if "cause" in clause and re.match(r"what (is|does|are) ", clause.text) and not clause.any("route", "now"):
            return [_steps(clause, history)]
        return _reasons(clause) if re.match("what (stopped|tripped)", clause.text) else [Lookup("line_status")]
    if "cause" in clause:
        return (
            _reasons(clause)
            if re.search(r"\b(is|could|might|can) (it|this|that)\b(?! still)", clause.text)
            else [Lookup("line_status", {"whether": "cause", "cause": clause.one("cause")})]
        )
    whether = (
        clause.one("whether") or clause.one("act") or clause.one("kind") or ("stopped" if "stops" in whats else "")
    )
    whether = whether or ("trouble" if "incidents" in whats or "route" in clause else "")
    known = ("running", "well", "lock_out", "estop", "trip", "stopped", "trouble")
    return [Lookup("line_status", {"whether": whether})] if whether in known and "not" not in clause else None


def _steps(clause: Clause, history: HistoryFacts) -> Lookup:
    acts, check, causes = clause.all("act"), clause.one("check"), history.catalogue.causes
    checked = next((key for key, each in causes.items() if check and each.check == check), "")
    of_an_eye = "repair" in acts and "eye" in clause.all("part") and history.catalogue.named_in("clean the eye")
    is_of_safety = clause.any("may", "must") and clause.asks_yes_or_no
    topics = (
        clause.one("topic") if clause.one("topic") != "lock_out" else "",
        "lock_out" if is_of_safety and ("lock_out" in acts or "topic" in clause or "repair" in acts) else "",
        "restart"
        if {"start", "reset", "unlock"} & set(acts) or (is_of_safety and re.search("start|run", clause.text))
        else "",
        clause.one("cause") or checked or of_an_eye,
        "lock_out" if "lock_out" in acts or "topic" in clause else "",
        "restart" if "estop" in clause.all("kind") else "",
    )
    arguments = {"topic": topic} if (topic := next(filter(None, topics), "")) else {}
    if is_of_safety and topic in ("lock_out", "restart"):
        is_a_duty = "must" in clause and bool({"lock_out", "reset"} & set(acts))
        arguments |= {"whether": "must"} if is_a_duty else {"whether": "may"} if "may" in clause else {}
    return Lookup("playbook", arguments)


def _present_questions(clause: Clause, history: HistoryFacts) -> list[str]:
    routes = clause.all("route")
    if "how" in routes:
        cause = clause.one("cause")
        return [f"What should I check for {history.catalogue.label(cause)}?" if cause else "What should I check?"]
    if "why" in routes or clause.one("opens") == "why":
        return ["Why do you think so?"]
    return ["Summarise the shift." if "summary" in routes else "What is happening?"]
