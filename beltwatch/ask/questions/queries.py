"""From the meanings in a question about history to a query. Whatever cannot be placed is named, never dropped."""

import re
from itertools import pairwise
from typing import Any

from beltwatch.ask.happenings import HistoryFacts
from beltwatch.ask.questions.tagging import Clause, TaggedWord
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import as_typed

# Of the nouns in one question, the first here is its subject, and the rest say where to look.
SUBJECTS = ("decisions", "actions", "downtime", "current", "speed", "alarms", "stops", "incidents")
SURROUNDINGS = {"incidents": {*SUBJECTS}, "stops": {"decisions", "actions", "downtime", "incidents"}}
MODIFIERS = ("cause", "part", "kind", "what", "state", "act", "search", "conveyor")
COMPARED = ("period", "conveyor", "person", "cause")
STATES = {
    "incidents": ("active", "verified"),
    "alarms": ("active", "cleared", "acknowledged", "unacknowledged"),
    "stops": ("active",),
    "downtime": ("active",),
    "decisions": ("waiting", "decided", "approved", "rejected", "superseded"),
}
# Of the figures that one question asks for, the first here is given.
FIGURES = ("more", "fewer", "share", "how_often", "average", "ago", "how_long", "count", "until", "when")
USUAL_GROUPS = {"alarms": "alarm", "actions": "person"}  # for a ranking that names none
LEADS_TO_A_NOUN = ("the", "a", "an", "that", "this", "is", "caused", "by")
THINGS = "parcels|boxes|cartons|packages"
FILTERS = ("cause", "part", "kind", "state", "person", "conveyor", "search")


class QueryReader:
    """`unplaced` are the words that `query` does not account for. With any, it is only the nearest query."""

    def __init__(self, clause: Clause, history: HistoryFacts) -> None:
        self._clause, self._history = clause, history
        self._fields: dict[str, Any] = {}
        self.unplaced = clause.said("unknown", "future", "loose", "topic", "whether")
        self.unplaced += clause.said("self") * clause.any("act", "state", "kind")
        self._compare()
        self._leave_out()
        self._what = self._fields["what"] = self._subject()
        self._filter()
        self._choose()
        self._relate()
        self._ask()
        self._test()
        self.query = HistoryQuery(**self._fields)

    def _only(self, slot: str, values: list[str] | None = None) -> str:
        values = self._clause.all(slot) if values is None else values
        self.unplaced += [each.text for each in self._clause.words if each.means.get(slot) in values[1:]]
        return values[0] if values else ""

    def _compare(self) -> None:
        """Take out the other side of "more than yesterday" or "Sam or Kim"."""
        words = list(self._clause.words)
        if "than_count" in self._clause:
            self._fields["than"] = self._clause.one("than_count")
        at = next((i for i, each in enumerate(words) if "than" in each or "or" in each), None)
        if at is None:
            return
        other = [each for each in words[at + 1 :] if any(slot in each for slot in COMPARED)]
        slot = next((slot for slot in COMPARED if other and slot in other[0]), "")
        other = [each for each in other if slot in each]
        is_ranked = self._clause.any("more", "fewer") or self._clause.one("asks") in ("most", "least")
        if not (is_ranked and other and any(slot in each for each in words[:at])):
            self.unplaced.append(words[at].text)
            return
        self._fields["than"] = as_typed(" ".join(each.means[slot] for each in other))[:80]
        self._clause = Clause([*words[: at + 1], *(each for each in words[at + 1 :] if each not in other)])

    def _leave_out(self) -> None:
        """Take out "not" and what follows it, as in "apart from CV-101". "Never" is another question."""
        words = list(self._clause.words)
        at = next((i for i, each in enumerate(words) if "not" in each and each.text != "never"), len(words))
        left = next((each for each in words[at + 1 :] if each.means.keys() - {"past"}), None)
        slot = next((each for each in ("cause", "kind", "conveyor", "person") if left and each in left), None)
        if left and slot and not self._clause.asks_yes_or_no:
            self._fields["except_for"] = left.means[slot]
            self._clause = Clause([each for each in words if each is not left and each is not words[at]])

    def _subject(self) -> str:
        clause, act = self._clause, self._clause.one("act")
        named, asks, kinds = set(clause.all("what")), clause.all("asks"), clause.all("kind")
        is_timed = (
            bool({"how_long", "average"} & set(asks)) and "count" not in asks and "day" not in clause.all("group")
        )
        if named & {"current", "speed"} and "alarms" in named:
            named -= {"current", "speed"}
        if act == "repair" and "alarms" in named:
            self._fields["state"], act = "cleared", ""
        if act:
            named.add("stops" if is_timed and act in ("repair", "start") else "actions")
        elif kinds == ["estop"] and not named & {"alarms", "incidents", "decisions"}:
            is_a_stop = is_timed or "stops" in named or clause.one("pick") in ("longest", "shortest")
            named.add("stops" if is_a_stop else "actions")
        elif (kinds or "search" in clause) and not named & {"stops", "downtime"} and not self._says_incident():
            named.add("alarms")
        what = next((each for each in SUBJECTS if each in named), "incidents")
        beside = {each for each in named - {what} if what not in SURROUNDINGS.get(each, ())}
        beside -= {"stops"} if "pick" in clause and what != "incidents" else set()
        self.unplaced += [each.text for each in clause.words if each.means.get("what") in beside]
        return what

    def _says_incident(self) -> bool:
        return any(re.match("incident|episode|breakdown", each) for each in self._clause.said("what"))

    def _filter(self) -> None:
        clause, what, fields = self._clause, self._what, self._fields
        cause = fields["cause"] = self._only("cause")
        self.unplaced += clause.said("not")
        fields["person"], fields["conveyor"] = self._only("person"), self._only("conveyor")
        fields["period"] = as_typed(" ".join(clause.said("period"))).removeprefix("and ")[:80]
        fields["search"] = " ".join([*clause.all("search"), clause.one("check").replace("_", " ")]).strip()[:80]
        for side in ("above", "below"):
            fields[side] = float(self._only(side) or 0)
        states = clause.all("state")
        state = self._only("state", [each for each in states if each != "decided"] or states)
        if state in STATES.get(what, ()):
            fields["state"] = (
                "any" if state == "acknowledged" and clause.one("opens") == "who" and "pick" in clause else state
            )
        else:
            self.unplaced += clause.said("state")
        self.unplaced += clause.said("person") * (state == "unacknowledged")  # it has nobody's name
        fields["kind"] = self._kind()
        parts = clause.all("part")
        part = self._only("part", [each for each in parts if each not in ("eye", "motor")] or parts)
        is_implied = cause or fields["kind"] or fields["search"] or what in ("current", "speed")
        if part in ("eye", "motor") and (is_implied or self._group() == "part"):
            part = ""
        if part == "motor" and what not in ("alarms", "stops", "downtime"):
            self.unplaced += clause.said("part")
        fields["part"] = part if part and (part != "motor" or what == "alarms") else "any"

    def _kind(self) -> str:
        clause, what = self._clause, self._what
        kinds = clause.all("kind")
        if len(kinds) > 1 or "search" in clause:  # "the drift switch tripped" is no trip of the drive
            kinds = [each for each in kinds if each != "trip"]
        if what == "alarms" and not kinds:
            kinds = [
                {"speed": "underspeed"}.get(each, each) for each in clause.all("what") if each in ("current", "speed")
            ]
        if what == "actions":
            self.unplaced += [each.text for each in clause.words if each.means.get("kind", "estop") != "estop"]
            return self._only("act") or ("estop" if "estop" in kinds else "")
        kind = self._only("kind", kinds)
        if kind and not (
            what in ("alarms", "incidents") or (what in ("stops", "downtime") and kind in ("estop", "trip"))
        ):
            self.unplaced += clause.said("kind")
            return ""
        return kind

    def _run_after(self, index: int) -> list[TaggedWord]:
        """The noun phrase that follows a word."""
        run: list[TaggedWord] = []
        for each in self._clause.words[index + 1 :]:
            if any(modifier in each for modifier in MODIFIERS) or (run and "group" in each):
                is_a_verb = run and ("state" in each or "act" in each) and any("what" in e or "cause" in e for e in run)
                if is_a_verb:
                    break
                run.append(each)
            elif run or not ("pick" in each or "period" in each or each.text in LEADS_TO_A_NOUN):
                break
        return run

    def _noun_after(self, index: int) -> str:
        run = self._run_after(index)
        nouns = [each.means["what"] for each in run if "what" in each]
        return nouns[-1] if nouns else "incidents" if any("cause" in each for each in run) else self._what

    def _choose(self) -> None:
        """A word such as "last" picks the subject, or else the incident or stop that the subject belongs to."""
        clause, fields, what = self._clause, self._fields, self._what
        for index, word in enumerate(clause.words):
            noun = self._noun_after(index) if "pick" in word else word.means.get("what")
            is_about_it = noun == what or {noun, what} == {"stops", "downtime"}
            is_about_it |= (
                noun == "incidents" and what == "alarms" and not self._says_incident() and "cause" not in clause
            )
            is_a_verb = word.text == "last" and not self._run_after(index) and "how_long" in clause.all("asks")
            if "number" in word:
                if is_about_it:
                    fields["number"] = int(word.means["number"])
                else:
                    fields["around"] = f"during incident {word.means['number']}"
                    self.unplaced += [word.text] * (noun != "incidents")
            elif "pick" not in word or is_a_verb:
                continue
            elif is_about_it and fields.get("pick", word.means["pick"]) == word.means["pick"]:
                limit = min(50, max(1, int(word.means.get("limit_to", 1))))
                fields.update(pick=word.means["pick"], skip=int(word.means.get("skip", 0)), limit=limit)
                if (
                    word.text.startswith("recent")
                    and self._run_after(index)[-1:]
                    and clause.words[index + 1].text.endswith("s")
                ):
                    fields["limit"] = 5
            elif not is_about_it and noun in ("incidents", "stops") and not ("skip" in word or "limit_to" in word):
                fields["around"] = f"during the {word.means['pick']} {noun.removesuffix('s')}"
            else:
                self.unplaced.append(word.text)

    def _relate(self) -> None:
        fields = self._fields
        for index, word in enumerate(self._clause.words):
            relation, run = word.means.get("relation"), self._run_after(index)
            if relation in (None, "during") or (
                relation == "after" and self._what in ("actions", "decisions") and word.text != "since"
            ):
                continue
            if relation == "before" and not run and not any(each.means for each in self._clause.words[index + 1 :]):
                latest = self._history.happenings("incidents")[-1:]
                if latest and "active" in latest[0].tags and fields.get("cause") in latest[0].causes:
                    fields["around"] = "before the last incident"  # "have we had a jam before?", during one
                continue
            noun = self._noun_after(index)
            is_own_cause = "cause" in self._clause and not any("cause" in each for each in run)
            if not run or noun not in ("incidents", "stops") or is_own_cause:
                self.unplaced.append(word.text)
            elif "around" in fields:
                fields["around"] = fields["around"].replace("during", relation)
            else:
                number, pick = fields.pop("number", 0), fields.pop("pick", "last")
                fields["around"] = f"{relation} " + (f"incident {number}" if number else f"the {pick} {noun[:-1]}")

    def _group(self) -> str:
        """What "which", "per" or "by" is followed by."""
        clause, is_open = self._clause, False
        for word in clause.words:
            if word.text.startswith(("which ", "what ")) and "group" in word:
                return word.means["group"]
            if is_open and "group" in word:
                return word.means["group"]
            if word.means.get("opens") == "what" or word.means.get("asks") in ("each", "most", "least"):
                is_open = True
            elif word.means or word.text not in ("is", "the", "of", "our", "by", "by count"):
                is_open = is_open and "past" in word and word.text in ("was", "were")
        if re.match(r"(out )?of the (\w+ )?days\b", clause.text):
            return "day"
        if "day" in clause.all("group") and "average" in clause.all("asks"):
            return "day"
        return {"who": "person", "where": "place"}.get(clause.one("opens"), "")

    def _ask(self) -> None:
        clause, fields, what = self._clause, self._fields, self._what
        asks, group = set(clause.all("asks")), self._group()
        if group in ("place", "one"):
            group = (
                "conveyor" if self._history.conveyors and not fields["conveyor"] else "part" if group == "place" else ""
            )
        if what in ("current", "speed"):
            self._ask_of_a_signal(asks)
            return
        self.unplaced += (
            clause.said("limit", "signals") + clause.said("much") * (what != "downtime") + self._miscounted()
        )
        if clause.any("more", "fewer"):
            if clause.asks_yes_or_no and "or" not in clause:
                asks.add("fewer" if "fewer" in clause else "more")
            else:
                asks.add("least" if "fewer" in clause else "most")
            if asks & {"more", "fewer"} and "than" not in fields:
                self.unplaced += clause.said("more", "fewer")
                asks -= {"more", "fewer"}
        if (
            what == "stops"
            and asks & {"most", "least", "each", "more", "fewer"}
            and ("how_long" in asks or "longer" in clause.said("more"))
        ):
            what = fields["what"] = "downtime"
        is_picked = "pick" in fields or "number" in fields
        fields.update(self._kind_of_answer(asks, group, is_picked=is_picked))
        self._narrow(is_picked)

    def _miscounted(self) -> list[str]:
        """ "How many conveyors jammed?" and "how many parcels were lost?" count what a history does not."""
        counted = (
            b
            for a, b in pairwise(self._clause.words)
            if a.means.get("asks") == "count" and a.text.endswith(("many", " of"))
        )
        return [
            each.text
            for each in counted
            if each.text.endswith(("s", "people")) and ("group" in each or re.match(THINGS, each.text))
        ]

    def _kind_of_answer(self, asks: set[str], group: str, *, is_picked: bool) -> dict[str, str]:
        clause, what = self._clause, self._fields["what"]
        if "average" in asks and group == "day":
            return {"asks": "average", "by": "day"}
        rankings = ("most", "least", "each") if group else ("most", "least")
        if ranked := next((each for each in rankings if each in asks), ""):
            return {"asks": ranked, "by": group or ("hour" if "when" in asks else USUAL_GROUPS.get(what, "cause"))}
        if asked := next((each for each in FIGURES if each in asks), ""):
            return {"asks": "how_long" if asked == "count" and what == "downtime" else asked}
        if group == "person":
            return {"asks": "who"}
        if clause.asks_yes_or_no:
            return {"asks": "any"}
        if group in ("part", "conveyor", "day") and not is_picked:
            return {"asks": "each", "by": group}
        if what == "downtime" and group != "cause" and clause.one("opens") != "why":
            return {"asks": "how_long"}
        if "total" in clause and not clause.any("opens", "lists"):
            return {"asks": "count"}
        return {}

    def _narrow(self, is_picked: bool) -> None:
        """What the tense or the article says: "have we been down" is this stop, and "the jam" is the last one."""
        clause, fields, asks = self._clause, self._fields, self._fields.get("asks")
        if asks == "count" and "pick" in fields and fields["limit"] == 1:
            self.unplaced += clause.said("pick")
        if asks in ("how_long", "average") and "acknowledged" in clause.all("state"):
            self.unplaced += clause.said("state")  # an alarm's length is not the time to acknowledge it
        if asks in ("most", "least") and re.search("highest|lowest|peak", clause.text) and fields["kind"]:
            self.unplaced += clause.said("asks")  # an alarm's reading is only part of its text
        if "first_out" in clause and not (fields["period"] or fields.get("cause") or "around" in fields):
            fields["around"] = "during the last incident"
        if is_picked or fields["period"] or "total" in clause or "around" in fields:
            return
        is_present = "now" in clause or ("past" not in clause and re.match("is |are |any alarms$", clause.text))
        is_present = is_present and not self._history.conveyors
        if asks == "ago" or (
            asks == "how_long" and re.search(r"\b(the|that|this) (\w+ ){0,2}\w+(?<!s) (last|take|go on)", clause.text)
        ):
            fields["pick"] = "last"
            if "running" in clause.text:
                fields["what"] = "stops"
        elif asks == "how_long" and fields["what"] == "stops" and not (fields.get("cause") or self._history.conveyors):
            is_going_on = "now" in clause or re.search(r"\b(been|is|are)\b", clause.text)
            fields["state"] = "active" if is_going_on else fields.get("state", "any")
        elif is_present and self._what in ("alarms", "incidents") and "state" not in fields:
            fields["state"] = "active"

    def _ask_of_a_signal(self, asks: set[str]) -> None:
        clause, fields = self._clause, self._fields
        self.unplaced += (
            clause.said("person", "pick", "more", "fewer") if "around" not in fields or "pick" in fields else []
        )
        self.unplaced += [
            e.text for e in clause.words if e.means.get("asks") in ("count", "how_long", "ago", "how_often", "each")
        ]
        if clause.asks_yes_or_no:
            fields["asks"] = "any"
            self.unplaced += [] if clause.any("above", "below", "limit") else [clause.words[0].text]
        elif extreme := asks & {"most", "least"}:
            fields["asks"] = min(extreme)
        elif "when" in asks:
            self.unplaced += clause.said("asks")
        elif not (asks or fields["period"] or fields.get("cause") or "around" in fields or "past" in clause):
            fields["asks"] = "now"
        if fields.get("asks") == "any" and not (fields["period"] or "past" in clause):
            fields["period"] = "the last minute"

    def _test(self) -> None:
        """In "was the last stop an E-stop?", only what comes with "last" picks; the rest is what is asked."""
        clause, fields = self._clause, self._fields
        if fields.get("asks") != "any" or not ("pick" in fields or "number" in fields):
            return
        at = next(i for i, each in enumerate(clause.words) if "pick" in each or "number" in each)
        picking = [] if "number" in clause.words[at] else self._run_after(at)
        picking = picking[: next((i + 1 for i, each in enumerate(picking) if "what" in each), len(picking))]
        given = [each for each in FILTERS if fields.get(each) not in (None, "", "any")]
        tested = [
            each for each in given if not any(each in word or (each == "kind" and "act" in word) for word in picking)
        ]
        fields["tested"] = tested or ["period"] * bool(fields["period"])
