"""Choosing the tools that answer a question. One that is not wholly understood gets the nearest questions instead."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.catalogue import Catalogue
from beltwatch.ask.history import History
from beltwatch.ask.questions.queries import QueryReader
from beltwatch.ask.questions.states import PLURALS, state_lookup
from beltwatch.ask.questions.tagging import Clause, Tagger
from beltwatch.ask.tools.phrasing import question_for
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import as_typed, plain
from beltwatch.store.records import Lookup

MAX_LOOKUPS = 3
MAX_WORDS = 120
SUBJECTS = ("what", "cause", "kind", "act", "search", "route", "whether", "topic", "signals", "part")
NARROWING = ("period", "cause", "person", "conveyor", "number", "above", "below", "pick", "search", "total")
OF_THE_PAST = ("period", "person", "number", "total", "asks", "above", "below", "lists", "than")
RESTRICTS = r"\b(only|except|excluding|ignor\w+|counting|without|apart|but|by|per|unless|includ\w+)\b"
SPEAKS_OF_SELF = r"(i|my|we|our|just|for|it|the boss|boss|manager|need|asking|sorry|thanks|thank|cheers|no rush)\b"
PLANTS_HAVE_NO_PRESENT = "a plant's history has no present state, verdict or advisory"
BETWEEN_QUESTIONS = r"\?|,? and (?=(?:wh\w+|how|ha[sv]e?|did|is|was)\b)"
FOLLOWS_UP = r"(and|what about|how about)\b"
REFERS_BACK = r"\b(it|that|them|those|that one|they)$|\b(of (them|those)|was (it|that)|did (it|that))\b"


@dataclass(frozen=True, slots=True)
class Understanding:
    """The lookups that answer a question or, if there are none, what to tell the person instead."""

    lookups: tuple[Lookup, ...] = ()
    query: HistoryQuery | None = None  # for a follow-up to build on
    unplaced: tuple[str, ...] = ()  # words that were not understood, as typed
    nearest: tuple[str, ...] = ()  # questions that can be answered
    reason: str = ""  # why it cannot be answered, though it was understood


def understand(question: str, history: History, earlier: HistoryQuery | None = None) -> Understanding:
    """Read a message, which may hold several questions. `earlier` is the query of the one before."""
    if len(question.split()) > MAX_WORDS:
        return Understanding(reason="it is too long for me to read; ask one thing at a time")
    tagger = Tagger(history)
    parts = [plain(part) for part in re.split(BETWEEN_QUESTIONS, question, flags=re.IGNORECASE)]
    lookups: list[Lookup] = []
    query = None
    for clause in (_without_asides(tagger, words) for words in parts if words):
        if lookups and _is_an_aside(clause, leads=False):
            continue
        understood = _of_clause(clause, history, earlier)
        if not understood.lookups:
            offered = dict.fromkeys(understood.nearest)
            nearest = (text for text in offered if _of_clause(_without_asides(tagger, plain(text)), history).lookups)
            return replace(understood, nearest=tuple(nearest))
        lookups += [lookup for lookup in understood.lookups if lookup not in lookups]
        query, earlier = understood.query, understood.query or earlier
    return Understanding(tuple(lookups[:MAX_LOOKUPS]), query)


def _without_asides(tagger: Tagger, words: str) -> Clause:
    """Tag a question without such remarks as "just back from lunch" before it or "I need it for the report" after."""
    pieces = [tagger.tag(piece) for piece in words.split(" , ") if piece.strip(" ,")]
    first = next((at for at, piece in enumerate(pieces) if _asks(piece)), None)
    if first is not None:
        pieces = [piece for at, piece in enumerate(pieces) if not _is_an_aside(piece, leads=at < first)]
    joined = " ".join(piece.text for piece in pieces).replace(" ,", "")
    return tagger.tag(re.sub(r" for (my|the|a|our) (report|meeting|paperwork|notes|records|log)$", "", joined))


def _asks(clause: Clause) -> bool:
    return clause.any("opens", "asks", "lists", "route") or clause.asks_yes_or_no


def _is_an_aside(clause: Clause, *, leads: bool) -> bool:
    """Whether a clause before a question (`leads`) or after it changes nothing in what is asked."""
    if _asks(clause) or re.search(RESTRICTS, clause.text):
        return False
    is_of_self = re.match(SPEAKS_OF_SELF, clause.text) is not None
    if leads:
        return not clause.any(*NARROWING) and (is_of_self or not clause.any(*SUBJECTS))
    return not clause.any(*NARROWING, *SUBJECTS) and (is_of_self or not clause.any("unknown", "future", "loose"))


def _of_clause(clause: Clause, history: History, earlier: HistoryQuery | None = None) -> Understanding:
    """Read one question: as one about a state, a follow-up, one about the present, or else one about history."""
    if not history.is_a_plant and (of_a_state := _of_a_state(clause, history)):
        return of_a_state
    if earlier and (followed := _follow_up(clause, history, earlier)):
        return followed
    lookups = _of_the_present(clause, history)
    if lookups is None:
        return _of_the_past(clause, history)
    if history.is_a_plant and lookups[0].tool == "shift_summary":
        incidents = QueryReader(clause, history).query.but(what="incidents", asks="list")
        lookups = [_lookup(incidents), _lookup(incidents.but(what="downtime", asks="each", by="conveyor"))]
    if unknown := clause.said("unknown", "future", "search"):
        nearest = _of_history(clause, history).nearest if clause.any("what", "cause") else ()
        return Understanding(unplaced=_typed(unknown), nearest=(_nearest_of_the_present(clause, history), *nearest)[:3])
    needs_a_present = any(lookup.tool != "query_history" and "topic" not in lookup.arguments for lookup in lookups)
    if history.is_a_plant and needs_a_present:
        return Understanding(reason=PLANTS_HAVE_NO_PRESENT, nearest=("What was the last incident?",))
    return Understanding(tuple(lookups))


def _of_the_past(clause: Clause, history: History) -> Understanding:
    if re.fullmatch(r"(when|what time) did (it|this|that) (all )?(start|begin|happen)", clause.text):
        query = HistoryQuery(asks="when", pick="last")
        return Understanding((_lookup(query),), query)
    if clause.any(*SUBJECTS) or (clause.any("period", "pick", "conveyor") and "happen" in clause.text):
        return _of_history(clause, history)
    return Understanding(unplaced=_typed(clause.said("unknown", "future")))


def _of_a_state(clause: Clause, history: History) -> Understanding | None:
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


def _of_history(clause: Clause, history: History) -> Understanding:
    """The query that a question stands for or, if some words have no place in it, the nearest questions."""
    reader = QueryReader(clause, history)
    query = reader.query
    if not reader.unplaced:
        return Understanding((_lookup(query),), query)
    broad = query.without("asks", "by", "pick", "skip", "limit", "tested", "than", "number")
    near = [query] if query.is_of_a_signal else [query, broad.but(asks="count"), broad.but(asks="when", pick="last")]
    return Understanding(
        unplaced=_typed(reader.unplaced), nearest=tuple(question_for(other, history.catalogue) for other in near)
    )


def _lookup(query: HistoryQuery) -> Lookup:
    """The lookup for a query. A plain list of alarms goes to the tool that is named for it."""
    if query.arguments == {"what": "alarms"}:
        return Lookup("alarm_history")
    return Lookup("query_history", query.arguments)


def _follow_up(clause: Clause, history: History, earlier: HistoryQuery) -> Understanding | None:
    """Read a question that builds on the last query: "and yesterday?" changes a filter, "who fixed it?" asks anew."""
    is_a_change = re.match(FOLLOWS_UP, clause.text) and not (clause.any("asks", "act") or clause.one("opens") == "who")
    is_bare = not clause.any(*SUBJECTS, "period", "pick") and clause.any("asks", "opens")
    refers_back = re.search(REFERS_BACK, clause.text) and not clause.any("cause", "number", "period")
    if "route" in clause or not (is_a_change or is_bare or refers_back):
        return None
    reader = QueryReader(clause, history)
    if reader.unplaced or (not is_a_change and reader.query.asks == "list"):
        return None
    new, kept = reader.query, earlier.without("tested", "than")
    if not clause.any("what", "act", "kind"):
        new = new.without("what")
    elif new.what != earlier.what:
        kept = kept.without("what", "kind", "state", "search")
        if not is_a_change:
            kept = kept.without("pick", "skip", "limit", "number")
        if not is_a_change and earlier.what in ("incidents", "stops") and (earlier.pick != "all" or earlier.number):
            if earlier.skip or earlier.limit > 1:
                return None
            one = f"incident {earlier.number}" if earlier.number else f"the {earlier.pick} {earlier.what[:-1]}"
            kept = kept.but(around=f"during {one}")
    query = kept.but(**new.without("asks", "by").arguments) if is_a_change else kept.without("by").but(**new.arguments)
    return Understanding((_lookup(query),), query)


def _of_the_present(clause: Clause, history: History) -> list[Lookup] | None:
    """The lookups for a question about status, reasons, steps or a summary. None for one about history."""
    routes = clause.all("route")
    is_dated = clause.any(*OF_THE_PAST) or any("pick" in word and "now" not in word for word in clause.words)
    if "summary" in routes and not clause.any("cause", "person", "number", "pick", "kind"):
        period = as_typed(" ".join(clause.said("period")))
        return [Lookup("shift_summary", {"period": period[:80]} if period else {})]
    asks_how = "how" in routes and ("why" not in routes or clause.any("act", "topic"))
    if asks_how and not clause.any("person", "number"):
        return None if clause.one("asks") not in ("", "when") or "period" in clause else [_steps(clause, history)]
    if "topic" in clause and not (is_dated or "past" in clause):
        return [_steps(clause, history)]
    if _asks_for_similar(clause):
        return [Lookup("similar_incidents")]
    if "decisions" in clause.all("what"):
        return _of_the_advisory(clause)
    asks_for_reasons = "why" in routes and not clause.any("period", "person", "number")
    if asks_for_reasons or (clause.one("opens") == "why" and not is_dated):
        return _reasons(clause)
    if is_dated:
        return None
    if "past" in clause and "now" not in clause and "status" not in routes:
        return _of_the_last_trouble(clause)
    return _status(clause, history)


def _asks_for_similar(clause: Clause) -> bool:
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
    """The lookups for "why?", "is it a jam?" and "could it be something else?"."""
    arguments = {}
    if "cause" in clause and "rivals" not in clause:
        arguments["cause"] = clause.all("cause")[-1]
    if clause.asks_yes_or_no and "rivals" in clause:
        arguments["whether"] = "other"
    elif clause.asks_yes_or_no:
        arguments["whether"] = "cause" if arguments else "sure"
    lookups = [Lookup("verdict_evidence", arguments)]
    if "stops" in clause.all("what") or clause.any("kind", "whether", "act"):
        lookups.append(Lookup("line_status"))
    return lookups


def _of_the_last_trouble(clause: Clause) -> list[Lookup] | None:
    """The lookups for a question in the past tense that is about the latest incident, such as "was it a jam?"."""
    if clause.asks_yes_or_no:
        return _reasons(clause) if "cause" in clause and re.match(r"was (it|that|this)\b", clause.text) else None
    is_bare = not clause.any("cause", "act", "part", "search") and clause.one("opens") == "what"
    if is_bare and re.match(
        r"what (just |has )?(caused|stopped|tripped|made|was the (\w+ )?(cause|reason))", clause.text
    ):
        return None if re.search(r"\b(stops|incidents|stoppages|faults|downtime)\b", clause.text) else _reasons(clause)
    return [Lookup("line_status")] if is_bare and re.search(r"happened$|wrong$", clause.text) else None


def _status(clause: Clause, history: History) -> list[Lookup] | None:
    """The lookups for a question in the present tense, or None if it is about history after all."""
    whats = set(clause.all("what"))
    if "signals" in clause and not whats:
        return [Lookup("signal_statistics", {"signal": signal}) for signal in ("current", "speed")]
    is_plural = re.search(PLURALS, clause.text)
    if whats - {"incidents", "stops"} or is_plural or clause.one("opens") == "who" or "search" in clause:
        return None
    if clause.text.startswith("which ") and {"part", "conveyor"} & set(clause.all("group")):
        return None
    if history.is_a_plant and clause.any("what", "cause", "kind") and "now" not in clause:
        return None
    if not (clause.any("route", "whether", "what", "cause", "kind", "part", "act") or "cause" in clause.all("group")):
        return None
    if not clause.asks_yes_or_no:
        if "cause" in clause and re.match(r"what (is|does|are) ", clause.text) and not clause.any("route", "now"):
            return [_steps(clause, history)]
        return _reasons(clause) if re.match("what (stopped|tripped)", clause.text) else [Lookup("line_status")]
    if "cause" in clause:
        if re.search(r"\b(is|could|might|can) (it|this|that)\b(?! still)", clause.text):
            return _reasons(clause)
        return [Lookup("line_status", {"whether": "cause", "cause": clause.one("cause")})]
    state = clause.one("whether") or ("trouble" if "incidents" in whats or "route" in clause else "")
    return [Lookup("line_status", {"whether": state})] if state and not clause.any("not", "act", "kind") else None


def _steps(clause: Clause, history: History) -> Lookup:
    """The playbook's lookup for a question on what to do, or on whether one may or must."""
    is_of_safety = clause.any("may", "must") and clause.asks_yes_or_no
    topic = _topic(clause, history.catalogue, is_of_safety=is_of_safety)
    arguments = {"topic": topic} if topic else {}
    if is_of_safety and topic in ("lock_out", "restart"):
        if "must" in clause and {"lock_out", "reset"} & set(clause.all("act")):
            arguments["whether"] = "must"
        elif "may" in clause:
            arguments["whether"] = "may"
    return Lookup("playbook", arguments)


def _topic(clause: Clause, catalogue: Catalogue, *, is_of_safety: bool) -> str | None:
    """The playbook's topic that a question names, or None for the latest incident."""
    acts, named = set(clause.all("act")), clause.one("topic")
    if named not in ("", "lock_out"):
        return named
    if is_of_safety and (named or acts & {"lock_out", "repair"}):
        return "lock_out"
    if acts & {"start", "reset", "unlock"} or (is_of_safety and re.search("start|run", clause.text)):
        return "restart"
    if "cause" in clause:
        return clause.one("cause")
    for key, cause in catalogue.causes.items():
        if cause.check == clause.one("check"):
            return key
    if "repair" in acts and "eye" in clause.all("part") and (dirty_eye := catalogue.named_in("clean the eye")):
        return dirty_eye
    if named or "lock_out" in acts:
        return "lock_out"
    return "restart" if "estop" in clause.all("kind") else None


def _nearest_of_the_present(clause: Clause, history: History) -> str:
    """The question about the present to offer in place of one that was not wholly understood."""
    routes = clause.all("route")
    if "how" in routes:
        cause = clause.one("cause")
        return f"What should I check for {history.catalogue.label(cause)}?" if cause else "What should I check?"
    if "why" in routes or clause.one("opens") == "why":
        return "Why do you think so?"
    return "Summarise the shift." if "summary" in routes else "What is happening?"
