"""The tool that answers a query: the answer in its first sentence, then how the question was read."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from agent import durations
from beltwatch.ask.happenings import MAY_HAVE_STOOD, Happening, HistoryFacts, SignalName
from beltwatch.ask.line import LineFacts
from beltwatch.ask.records import WITHHELD, Skip, ToolResult
from beltwatch.ask.tools.measuring import measure
from beltwatch.ask.tools.phrasing import DONE_BY, period_of, picked, question_for, subject
from beltwatch.ask.tools.query import HistoryQuery, Short
from beltwatch.ask.tools.ranking import compare, rank, seconds_in
from beltwatch.ask.tools.selection import RECORDS, Selection, Unanswerable, checked, select
from beltwatch.ask.tools.states import Present, State
from beltwatch.ask.words import capitalised, counted, joined
from beltwatch.store.records import Lookup
from sim.events import DAY_S

PAGE = 5
NAMED_IN_A_SENTENCE = 3
PRESENT_STATES: dict[str, State] = {
    "lock_out": "lock_out",
    "unlock": "unlock",
    "repair": "repair",
    "reset": "reset",
    "estop": "estop",
    "start": "running",
    "stops": "stopped",
}


def query_history(line: LineFacts, **arguments: Any) -> ToolResult:
    """Count, time, rank or list incidents, alarms, stops, people's actions and decisions, or measure a signal."""
    history, query = line.history, HistoryQuery(**arguments)
    needs_causes = query.cause or query.except_for or query.around or query.by == "cause"
    if history.withheld and (needs_causes or query.what in ("incidents", "decisions")):
        return WITHHELD
    try:
        query = checked(history, query)
        if query.is_of_a_signal:
            result, span = measure(history, query)
        else:
            found = select(history, query.without(*query.tested))
            result, span = _Answer(history, query, found).result(), found.span
    except Unanswerable as reason:
        return ToolResult(str(reason))
    if now := _present_state(line, query):
        result = replace(result, headline=f"{result.headline} {now}")
    has_a_past = history.calendar.now_t > history.calendar.first_t
    covered = f" Time covered: {history.calendar.between(span)}." if has_a_past and not query.than else ""
    return replace(result, reading=f"I read this as: {question_for(query, history.catalogue)}{covered}")


def _present_state(line: LineFacts, query: HistoryQuery) -> str:
    """The present state of what a yes-or-no question about the past concerns, so that its "Yes" cannot mislead."""
    state = PRESENT_STATES.get(query.kind if query.what == "actions" else query.what)
    if query.asks != "any" or state is None or line.history.conveyors or (status := line.status()) is None:
        return ""
    return Present(line, status).of(state).text


def alarm_history(line: LineFacts, search: Short = "", skip: Skip = 0) -> ToolResult:
    """Alarms, newest first, with who acknowledged them. `search` keeps those that hold all its words."""
    return query_history(line, what="alarms", search=search, skip=skip)


def signal_statistics(
    line: LineFacts,
    signal: SignalName = "current",
    minutes: Annotated[float, Field(gt=0, le=1_440)] = 10,
    minutes_ago: Annotated[float, Field(ge=0, le=1_440)] = 0,
) -> ToolResult:
    """Mean and range of motor current or belt speed, over the last minutes of line time."""
    period = f"the last {minutes:.3f} minutes".replace(".000", "")
    if minutes_ago:
        calendar = line.history.calendar
        ends = (calendar.moment(max(0, calendar.now_t - 60 * each)) for each in (minutes_ago + minutes, minutes_ago))
        period = f"from {' to '.join(ends)}"
    earlier = Lookup("signal_statistics", {"signal": signal, "minutes": minutes, "minutes_ago": minutes_ago + minutes})
    return replace(query_history(line, what=signal, period=period), earlier=earlier)


class _Answer:
    def __init__(self, history: HistoryFacts, query: HistoryQuery, found: Selection) -> None:
        self._history, self._query, self._found = history, query, found
        self._catalogue, self._calendar = history.catalogue, history.calendar
        self._is_one = (query.pick != "all" and query.limit == 1) or (query.number > 0 and len(found.chosen) == 1)
        self._is_a_total = query.asks == "how_long" and query.pick == "all"
        self._own = found.overlapping if self._is_a_total else found.chosen

    def result(self) -> ToolResult:
        query, found = self._query, self._found
        if query.than:
            return compare(self._history, query)
        if query.asks == "share":
            return ToolResult(self._availability())
        if not self._own:
            return ToolResult(self._none(), self._doubts())
        if query.asks in ("most", "least", "each") and not self._is_one:
            return rank(self._history, query, found)
        if self._is_one:
            earlier = Lookup("query_history", query.but(skip=query.skip + 1).arguments)
            named = picked(query.without(*query.tested), self._catalogue)
            return ToolResult(self._told(named, found.chosen[0]), earlier=earlier if query.pick == "last" else None)
        newest = list(reversed(found.chosen) if query.pick == "all" else found.chosen)
        skip = query.skip if query.pick == "all" else 0
        page = newest[skip : skip + max(PAGE, query.limit)]
        rest = len(newest) - skip - len(page)
        earlier = Lookup("query_history", query.but(asks="list", skip=skip + len(page)).arguments)
        lines = [f"- {self._dated(each)}" for each in page] if len(newest) > 1 or query.asks == "count" else []
        if skip:
            lead = f"Before that: {self._dated(page[0])}." if page else f"There is no earlier {self._about(1)}."
            return ToolResult(lead, tuple(lines[1:]), earlier=earlier)
        return ToolResult(
            self._of_many(), (*lines, *[f"- and {rest:,} earlier"] * (rest > 0), *self._doubts()), (), earlier
        )

    def _about(self, count: int) -> str:
        return subject(self._query, self._catalogue, many=count != 1)

    def _the_only(self) -> str:
        return f"the {'' if self._query.state == 'active' else 'only '}{self._about(1)}"

    def _there(self, count: int) -> str:
        query = self._query
        is_present = query.state in ("active", "waiting", "unacknowledged") and not query.period
        verb = ("are", "is") if is_present else ("were", "was")
        whole = "" if query.period or query.around or is_present else " on record"
        guessed = sum("unverified" in each.tags for each in self._found.chosen) if query.cause else 0
        doubt = f" ({'' if guessed == count else f'{guessed} '}by the agent's verdict alone)" if guessed else ""
        return f"here {verb[count == 1]} {f'{count:,}' if count else 'no'} {self._about(count)}{whole}{doubt}"

    def _none(self) -> str:
        query = self._query
        lead = "No: t" if query.asks == "any" else "T"
        if query.number:
            return f"I cannot answer that: {picked(query, self._catalogue)} is not on record."
        if query.skip and self._found.matching:
            return f"{lead}here is no other {self._about(1)}: the records hold {len(self._found.matching)}."
        if self._found.matching:
            return f"I cannot tell: the records do not say how long the {self._about(2)} lasted."
        if unsaid := self._may_have_stood():
            return f"I cannot tell: the records do not say whether {counted(unsaid, 'incident')} stopped a conveyor."
        if query.asks == "how_long" and query.what in ("stops", "downtime"):
            return (
                f"{self._history.name} is not stopped now." if query.state == "active" else f"0 min: t{self._there(0)}."
            )
        return f"{lead}{self._there(0)}."

    def _told(self, named: str, one: Happening) -> str:
        query, when = self._query, self._calendar.moment(one.t)
        if query.asks == "any":
            holds = not query.tested or one in select(self._history, query.but(pick="all")).matching
            return f"{'Yes' if holds else 'No'}: {named} was on {when}: {self._described(one)}."
        if query.asks == "who":
            if not one.by and query.what not in ("alarms", "decisions"):
                return f"I cannot tell who: nobody is named for {named}, on {when}."
            done = "decided" if query.what == "decisions" else DONE_BY.get(query.what, "by").removesuffix("by")
            lead = one.by or f"Nobody has {done.strip()} it"
            return f"{lead}: {named} was on {when}: {self._described(one)}."
        if query.asks == "until" and one.seconds is not None:
            ended = "has not ended" if "active" in one.tags else f"ended on {self._calendar.moment(one.end_t)}"
            return f"{capitalised(named)} {ended}: {self._described(one)}."
        if query.asks in ("how_long", "average", "until") or query.pick in ("longest", "shortest"):
            if one.seconds is None:
                return f"I cannot tell: the records do not say when {named}, on {when}, ended."
            lasted = (
                f"has lasted {durations.exact(one.seconds)} so far"
                if "active" in one.tags
                else f"lasted {durations.exact(one.seconds)}"
            )
            return f"{capitalised(named)} {lasted}, from {when}: {self._described(one, timed=False)}."
        if query.asks == "ago":
            has_ended = query.what in ("stops", "downtime") and one.seconds and "active" not in one.tags
            ended = f" and ended {durations.exact(self._calendar.now_t - one.end_t)} ago" if has_ended else ""
            ago = durations.exact(self._calendar.now_t - one.t)
            return f"{capitalised(named)} was {ago} ago{ended}, on {when}: {self._described(one)}."
        return f"{capitalised(named)} was on {when}: {self._described(one)}."

    def _of_many(self) -> str:
        query, chosen, count = self._query, self._found.chosen, len(self._found.chosen)
        if query.asks in ("how_long", "average") and query.by != "day":
            return self._duration()
        if query.asks == "average":
            days = max(1.0, self._covered_s() / DAY_S)
            if query.what == "downtime":
                return f"{durations.exact(seconds_in(chosen, self._found.span) / days)} a day, over {days:.1f} days."
            return f"{count / days:.1f} {self._about(2)} a day: {count:,} in {days:.1f} days."
        last = max(chosen, key=lambda each: each.t)
        if query.asks == "how_often" and count > 1:
            gap = durations.exact((last.t - min(each.t for each in chosen)) / (count - 1))
            return f"T{self._there(count)}, on average one every {gap}."
        if query.asks in ("count", "how_often"):
            return f"T{self._there(count)}."
        if query.asks == "any":
            return f"Yes: t{self._there(count)}, {'the last ' * (count > 1)}on {self._dated(last)}."
        if count == 1:
            return self._told(self._the_only(), last)
        if query.asks == "who":
            people = Counter(each.by for each in chosen if each.by)
            tally = joined([f"{name} {times}" for name, times in people.most_common(PAGE)])
            last = next((each for each in reversed(chosen) if each.by), last)
            told = self._told(f"the last of {people.total() or count:,} {self._about(count)}", last).removesuffix(".")
            return f"{told}. In all: {tally}." if len(people) > 1 else f"{told}."
        if query.asks in ("when", "ago", "until"):
            return self._told(f"the last of {count:,} {self._about(count)}", last)
        titles = list(dict.fromkeys(each.title for each in chosen))
        is_few = len(titles) <= NAMED_IN_A_SENTENCE
        lead = capitalised(picked(query, self._catalogue)) if query.pick != "all" else f"T{self._there(count)}"
        return f"{lead}: {'; '.join(titles)}." if is_few else f"{lead}; the last was on {self._dated(last)}."

    def _duration(self) -> str:
        query, own = self._query, self._own
        timed = [each for each in own if each.seconds is not None]
        if not timed:
            return f"I cannot tell: the records do not say when the {self._about(len(own))} ended."
        total_s = seconds_in(timed, self._found.span) if self._is_a_total else sum(each.seconds or 0 for each in timed)
        if len(own) == 1 and total_s == own[0].seconds:
            return self._told(self._the_only(), own[0])
        over = f"{len(timed):,} {self._about(len(timed))}"
        notes = [f"{counted(len(own) - len(timed), 'other')} with no known end left out"] if timed != list(own) else []
        notes += ["one still going on"] if any("active" in each.tags for each in timed) else []
        if query.what == "incidents" and (down_s := sum(each.down_s or 0 for each in timed)):
            notes.append(
                f"stopped for {durations.exact(down_s / (len(timed) if query.asks == 'average' else 1))} of that"
            )
        noted = f" ({'; '.join(notes)})" if notes else ""
        if query.asks == "average":
            return f"{durations.exact(total_s / len(timed))} on average, over {over}{noted}."
        return f"{durations.exact(total_s)} in all, over {over}{noted}."

    def _covered_s(self) -> float:
        span, calendar = self._found.span, self._calendar
        if self._history.conveyors:
            return self._history.recorded_s(span)
        return min(span.to_t, calendar.now_t) - max(span.from_t, calendar.first_t)

    def _availability(self) -> str:
        conveyors = 1 if self._query.conveyor else len(self._history.conveyors) or 1
        if not (recorded_s := self._history.recorded_s(self._found.span) * conveyors):
            raise Unanswerable("I cannot tell: the records do not say when it ran.")
        down_s = seconds_in(self._found.overlapping, self._found.span)
        when = f" {period_of(self._query.period)}".rstrip()
        unsaid = self._may_have_stood() + sum(each.seconds is None for each in self._found.overlapping)
        incidents = counted(unsaid, "incident")
        if unsaid and not down_s:
            raise Unanswerable(f"I cannot tell: the records do not say how long it stood in {incidents}.")
        left_out = f" That leaves out {incidents} with no known downtime." * bool(unsaid)
        return (
            f"It ran for {1 - down_s / recorded_s:.1%} of the recorded time{when}, "
            f"and stood for {down_s / recorded_s:.1%}: {durations.exact(down_s)} "
            f"of {durations.exact(recorded_s)}.{left_out}"
        )

    def _dated(self, happening: Happening) -> str:
        return f"{self._calendar.moment(happening.t)}: {self._described(happening)}"

    def _described(self, one: Happening, *, timed: bool = True) -> str:
        what, is_active = self._query.what, "active" in one.tags
        facts = (
            f"incident {one.number}" if what == "incidents" else "",
            f"{DONE_BY.get(what, 'by')} {one.by}" if one.by else "not acknowledged" * ("unacknowledged" in one.tags),
            f"{durations.exact(one.seconds)}{' so far' * is_active}"
            if timed and one.seconds
            else "still active" * (timed and is_active),
            f"stopped for {durations.exact(one.down_s)}" if one.down_s else "",
            one.note,
        )
        told = "; ".join(filter(None, facts))
        return one.title + f" on {one.conveyor}" * bool(one.conveyor) + f" ({told})" * bool(told)

    def _may_have_stood(self) -> int:
        query = self._query
        if RECORDS[query.what] != "stops" or query.kind or query.state == "active":
            return 0
        incidents = select(self._history, query.but(what="incidents", pick="all", above=0, below=0)).matching
        return sum(MAY_HAVE_STOOD in each.tags for each in incidents)

    def _doubts(self) -> tuple[str, ...]:
        """A count by cause leaves out whatever has none, and a count of stops those that are not on record."""
        query, unknown = self._query, 0
        if query.cause and not query.around:
            others = select(self._history, HistoryQuery(period=query.period, conveyor=query.conveyor)).matching
            unknown = sum(not each.causes for each in others)
        left_out = {"with no known cause": unknown, "that may have stopped a conveyor": self._may_have_stood()}
        return tuple(f"Not counted: {counted(count, 'incident')} {why}." for why, count in left_out.items() if count)
