"""The tools that answer a query about history. The answer comes first, and then how the question was read."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from agent import durations
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.history import BY_TIME, HALTS, History, Row, SignalName
from beltwatch.ask.records import WITHHELD, Skip, ToolResult
from beltwatch.ask.tools.phrasing import DONE_BY, period_of, picked, question_for, subject
from beltwatch.ask.tools.query import HistoryQuery, Selection, Short, Unanswerable, checked, seconds_in, select
from beltwatch.ask.tools.ranking import compare, rank
from beltwatch.ask.tools.signals import measure
from beltwatch.ask.tools.states import Present, State
from beltwatch.ask.words import count_of, joined
from beltwatch.reports.wording import capitalised
from beltwatch.store.records import Lookup
from sim.events import DAY_S

PAGE = 5
NAMED_IN_A_SENTENCE = 3
PRESENT_STATES: dict[str, State] = {  # by the kind of action, or the table, that a question is about
    "lock_out": "lock_out",
    "unlock": "unlock",
    "repair": "repair",
    "reset": "reset",
    "estop": "estop",
    "start": "running",
    "stops": "stopped",
}


def query_history(line: StoredLine, **arguments: Any) -> ToolResult:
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
    reading = f"I read this as: {question_for(query, history.catalogue)}"
    if history.calendar.now_t > history.calendar.first_t and not query.than:
        reading += f" Time covered: {history.calendar.between(span)}."
    return replace(result, reading=reading)


def alarm_history(line: StoredLine, search: Short = "", skip: Skip = 0) -> ToolResult:
    """Alarms, newest first, with who acknowledged them. `search` keeps those that hold all its words."""
    return query_history(line, what="alarms", search=search, skip=skip)


def signal_statistics(
    line: StoredLine,
    signal: SignalName = "current",
    minutes: Annotated[float, Field(gt=0, le=1_440)] = 10,
    minutes_ago: Annotated[float, Field(ge=0, le=1_440)] = 0,
) -> ToolResult:
    """Mean and range of motor current or belt speed, over the last minutes of line time."""
    period = f"the last {minutes:.3f} minutes".replace(".000", "")
    if minutes_ago:
        calendar = line.history.calendar
        end_t = calendar.now_t - 60 * minutes_ago
        period = f"from {calendar.moment(max(0, end_t - 60 * minutes))} to {calendar.moment(max(0, end_t))}"
    earlier = Lookup("signal_statistics", {"signal": signal, "minutes": minutes, "minutes_ago": minutes_ago + minutes})
    return replace(query_history(line, what=signal, period=period), earlier=earlier)


def _present_state(line: StoredLine, query: HistoryQuery) -> str:
    """The present state of what a yes-or-no question about the past concerns, so that its "Yes" cannot mislead."""
    state = PRESENT_STATES.get(query.kind if query.what == "actions" else query.what)
    if query.asks != "any" or state is None or line.history.is_a_plant or line.status is None:
        return ""
    return Present(line, line.status).of(state).text


class _Answer:
    """Words the answer to a query, from the rows that it selected."""

    def __init__(self, history: History, query: HistoryQuery, found: Selection) -> None:
        self._history, self._query, self._found = history, query, found
        self._catalogue, self._calendar = history.catalogue, history.calendar
        self._is_one = (query.pick != "all" and query.limit == 1) or (query.number > 0 and len(found.chosen) == 1)
        self._is_a_total = query.asks == "how_long" and query.pick == "all"
        self._rows = found.overlapping if self._is_a_total else found.chosen

    def result(self) -> ToolResult:
        query, found = self._query, self._found
        if query.than:
            return compare(self._history, query)
        if query.asks == "share":
            return ToolResult(self._availability())
        if not self._rows:
            return ToolResult(self._of_none(), self._not_counted())
        if self._is_one:
            earlier = Lookup("query_history", query.but(skip=query.skip + 1).arguments)
            named = picked(query.without(*query.tested), self._catalogue)
            return ToolResult(self._of_one(named, found.chosen[0]), earlier=earlier if query.pick == "last" else None)
        if query.asks in ("most", "least", "each"):
            return rank(self._history, query, found)
        return self._with_a_list()

    def _with_a_list(self) -> ToolResult:
        """The answer about several rows, with one page of them."""
        query, rows, skip = self._query, self._found.chosen, 0
        if query.pick == "all":
            rows, skip = rows[::-1], query.skip
        page = rows[skip : skip + max(PAGE, query.limit)]
        earlier = Lookup("query_history", query.but(asks="list", skip=skip + len(page)).arguments)
        items = [f"- {self._dated(row)}" for row in page] if len(rows) > 1 or query.asks == "count" else []
        if skip:
            lead = f"Before that: {self._dated(page[0])}." if page else f"There is no earlier {self._subject(1)}."
            return ToolResult(lead, tuple(items[1:]), earlier=earlier)
        if len(rows) > len(page):
            items.append(f"- and {len(rows) - len(page):,} earlier")
        return ToolResult(self._of_many(), (*items, *self._not_counted()), earlier=earlier)

    def _subject(self, count: int) -> str:
        return subject(self._query, self._catalogue, many=count != 1)

    def _the_only(self) -> str:
        return f"the {self._subject(1)}" if self._query.state == "active" else f"the only {self._subject(1)}"

    def _there_were(self, count: int) -> str:
        """A clause such as `there were 2 stops today`."""
        query = self._query
        is_present = query.state in ("active", "waiting", "unacknowledged") and not query.period
        singular, plural = ("is", "are") if is_present else ("was", "were")
        clause = f"there {singular if count == 1 else plural} {f'{count:,}' if count else 'no'} {self._subject(count)}"
        if not (query.period or query.around or is_present):
            clause += " on record"
        guessed = sum("unverified" in row.tags for row in self._found.chosen)
        if query.cause and guessed:
            clause += f" ({'' if guessed == count else f'{guessed} '}by the agent's verdict alone)"
        return clause

    def _of_none(self) -> str:
        query, matching = self._query, self._found.matching
        if query.number:
            return f"I cannot answer that: {picked(query, self._catalogue)} is not on record."
        if matching and not query.skip:
            return f"I cannot tell: the records do not say how long the {self._subject(2)} lasted."
        if matching:
            clause = f"there is no other {self._subject(1)}: the records hold {len(matching)}"
        elif unknown := self._may_have_stood():
            return f"I cannot tell: the records do not say whether {count_of(unknown, 'incident')} stopped a conveyor."
        elif query.asks == "how_long" and query.is_of_stops:
            if query.state == "active":
                return f"{self._history.name} is not stopped now."
            return f"0 min: {self._there_were(0)}."
        else:
            clause = self._there_were(0)
        return f"No: {clause}." if query.asks == "any" else f"{capitalised(clause)}."

    def _of_one(self, named: str, row: Row) -> str:
        """The answer about one row, which the sentence calls `named`."""
        query, when = self._query, self._calendar.moment(row.t)
        statement = f"{named} was on {when}: {self._described(row)}."
        if query.asks == "any":
            holds = not query.tested or row in select(self._history, query.but(pick="all")).matching
            return f"{'Yes' if holds else 'No'}: {statement}"
        if query.asks == "who":
            nobody = {"alarms": "Nobody has acknowledged it", "decisions": "Nobody has decided it"}.get(query.what)
            if who := row.by or nobody:
                return f"{who}: {statement}"
            return f"I cannot tell who: nobody is named for {named}, on {when}."
        if query.asks in ("how_long", "average", "until") or query.pick in ("longest", "shortest"):
            return self._length_of_one(named, row)
        if query.asks == "ago":
            ago = f"{durations.exact(self._calendar.now_t - row.t)} ago"
            if query.is_of_stops and row.seconds and not row.is_active:
                ago += f" and ended {durations.exact(self._calendar.now_t - row.end_t)} ago"
            return f"{capitalised(named)} was {ago}, on {when}: {self._described(row)}."
        return capitalised(statement)

    def _length_of_one(self, named: str, row: Row) -> str:
        when = self._calendar.moment(row.t)
        if row.seconds is None:
            return f"I cannot tell: the records do not say when {named}, on {when}, ended."
        if self._query.asks == "until":
            ended = "has not ended" if row.is_active else f"ended on {self._calendar.moment(row.end_t)}"
            return f"{capitalised(named)} {ended}: {self._described(row)}."
        length = durations.exact(row.seconds)
        lasted = f"has lasted {length} so far" if row.is_active else f"lasted {length}"
        return f"{capitalised(named)} {lasted}, from {when}: {self._described(row, timed=False)}."

    def _of_many(self) -> str:
        query, chosen, count = self._query, self._found.chosen, len(self._found.chosen)
        if query.asks in ("how_long", "average") and query.by != "day":
            return self._length_of_many()
        if query.asks == "average":
            return self._per_day()
        last, there_were = max(chosen, key=BY_TIME), self._there_were(count)
        if query.asks == "how_often" and count > 1:
            gap = durations.exact((last.t - min(row.t for row in chosen)) / (count - 1))
            return f"{capitalised(there_were)}, on average one every {gap}."
        if query.asks in ("count", "how_often"):
            return f"{capitalised(there_were)}."
        if query.asks == "any":
            return f"Yes: {there_were}, {'the last on' if count > 1 else 'on'} {self._dated(last)}."
        if count == 1:
            return self._of_one(self._the_only(), last)
        if query.asks == "who":
            return self._who_of_many(last)
        if query.asks in ("when", "ago", "until"):
            return self._of_one(f"the last of {count:,} {self._subject(count)}", last)
        lead = capitalised(there_were if query.pick == "all" else picked(query, self._catalogue))
        titles = dict.fromkeys(row.title for row in chosen)
        if len(titles) <= NAMED_IN_A_SENTENCE:
            return f"{lead}: {'; '.join(titles)}."
        return f"{lead}; the last was on {self._dated(last)}."

    def _who_of_many(self, last: Row) -> str:
        chosen = self._found.chosen
        people = Counter(row.by for row in chosen if row.by)
        last = next((row for row in reversed(chosen) if row.by), last)
        answer = self._of_one(f"the last of {people.total() or len(chosen):,} {self._subject(len(chosen))}", last)
        if len(people) > 1:
            answer += f" In all: {joined([f'{name} {times}' for name, times in people.most_common(PAGE)])}."
        return answer

    def _length_of_many(self) -> str:
        query, rows = self._query, self._rows
        timed = [row for row in rows if row.seconds is not None]
        if not timed:
            return f"I cannot tell: the records do not say when the {self._subject(len(rows))} ended."
        total_s = seconds_in(timed, self._found.span) if self._is_a_total else sum(row.seconds or 0 for row in timed)
        if len(rows) == 1 and total_s == rows[0].seconds:
            return self._of_one(self._the_only(), rows[0])
        shares, manner = (len(timed), "on average") if query.asks == "average" else (1, "in all")
        notes = []
        if len(timed) < len(rows):
            notes.append(f"{count_of(len(rows) - len(timed), 'other')} with no known end left out")
        if any(row.is_active for row in timed):
            notes.append("one still going on")
        if down_s := sum(map(self._downtime_s, timed)):
            notes.append(f"stopped for {durations.exact(down_s / shares)} of that")
        noted = f" ({'; '.join(notes)})" if notes else ""
        return f"{durations.exact(total_s / shares)} {manner}, over {len(timed):,} {self._subject(len(timed))}{noted}."

    def _per_day(self) -> str:
        chosen, span = self._found.chosen, self._found.span
        if self._history.is_a_plant:
            covered_s = self._history.recorded_s(span)
        else:
            covered_s = span.overlap_s(self._calendar.first_t, self._calendar.now_t)
        days = max(1.0, covered_s / DAY_S)
        if self._query.what == "downtime":
            return f"{durations.exact(seconds_in(chosen, span) / days)} a day, over {days:.1f} days."
        return f"{len(chosen) / days:.1f} {self._subject(2)} a day: {len(chosen):,} in {days:.1f} days."

    def _availability(self) -> str:
        stops, span = self._found.overlapping, self._found.span
        conveyors = 1 if self._query.conveyor else len(self._history.conveyors) or 1
        recorded_s = self._history.recorded_s(span) * conveyors
        if not recorded_s:
            raise Unanswerable("I cannot tell: the records do not say when it ran.")
        down_s = seconds_in(stops, span)
        unknown = self._may_have_stood() + sum(stop.seconds is None for stop in stops)
        incidents = count_of(unknown, "incident")
        if unknown and not down_s:
            raise Unanswerable(f"I cannot tell: the records do not say how long it stood in {incidents}.")
        when = f" {period_of(self._query.period)}".rstrip()
        answer = (
            f"It ran for {1 - down_s / recorded_s:.1%} of the recorded time{when}, "
            f"and stood for {down_s / recorded_s:.1%}: {durations.exact(down_s)} of {durations.exact(recorded_s)}."
        )
        return f"{answer} That leaves out {incidents} with no known downtime." if unknown else answer

    def _dated(self, row: Row) -> str:
        return f"{self._calendar.moment(row.t)}: {self._described(row)}"

    def _described(self, row: Row, *, timed: bool = True) -> str:
        """A row's title, with its facts in brackets."""
        what, facts = self._query.what, []
        if what == "incidents":
            facts.append(f"incident {row.number}")
        if row.by:
            facts.append(f"{DONE_BY.get(what, 'by')} {row.by}")
        elif "unacknowledged" in row.tags:
            facts.append("not acknowledged")
        if timed and row.seconds:
            facts.append(f"{durations.exact(row.seconds)}{' so far' if row.is_active else ''}")
        elif timed and row.is_active:
            facts.append("still active")
        if down_s := self._downtime_s(row):
            facts.append(f"stopped for {durations.exact(down_s)}")
        if row.note:
            facts.append(row.note)
        title = f"{row.title} on {row.conveyor}" if row.conveyor else row.title
        return f"{title} ({'; '.join(facts)})" if facts else title

    def _downtime_s(self, row: Row) -> float:
        """The downtime to mention beside a row. Only an incident's row has any."""
        if self._query.what != "incidents" or row.incident is None:
            return 0.0
        return row.incident.downtime_s or 0.0

    def _may_have_stood(self) -> int:
        """For a question about stops, how many incidents have records that neither show a stop nor rule one out."""
        query = self._query
        if not query.is_of_stops or query.kind or query.state == "active" or self._history.withheld:
            return 0
        rows = select(self._history, query.but(what="incidents", pick="all", above=0, below=0)).matching
        return sum(row.incident.downtime_s is None and HALTS not in row.tags for row in rows if row.incident)

    def _not_counted(self) -> tuple[str, ...]:
        """Sentences on the incidents that the answer had to leave out, for want of a known cause or downtime."""
        query, no_cause = self._query, 0
        if query.cause and not query.around:
            incidents = select(self._history, HistoryQuery(period=query.period, conveyor=query.conveyor)).matching
            no_cause = sum(not row.causes for row in incidents)
        left_out = {"with no known cause": no_cause, "that may have stopped a conveyor": self._may_have_stood()}
        return tuple(f"Not counted: {count_of(count, 'incident')} {why}." for why, count in left_out.items() if count)
