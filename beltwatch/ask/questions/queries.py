"""Turning a tagged question about history into a query. Whatever cannot be placed is named, never dropped."""

import re
from itertools import pairwise
from typing import Any

from beltwatch.ask.history import History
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
SIGNALS = ("current", "speed")
ALARM_OF_SIGNAL = {"current": "current", "speed": "underspeed"}
RECENT = 5  # how many "the recent alarms" are
HOW_LONG_ONE_LASTED = r"\b(the|that|this) (\w+ ){0,2}\w+(?<!s) (last|take|go on)"
THINGS = "parcels|boxes|cartons|packages"
FILTERS = ("cause", "part", "kind", "state", "person", "conveyor", "search")


class QueryReader:
    """Reads a clause as a query, one step after another.

    `unplaced` are the words that `query` does not account for. With any of those, it is only the nearest query.
    """

    def __init__(self, clause: Clause, history: History) -> None:
        self._clause, self._history = clause, history
        self._fields: dict[str, Any] = {}
        self.unplaced = clause.said("unknown", "future", "loose", "topic", "whether")
        if clause.any("act", "state", "kind"):
            self.unplaced += clause.said("self")
        self._read_comparison()
        self._read_exception()
        self._what = self._fields["what"] = self._subject()
        self._read_filters()
        self._read_picks()
        self._read_relations()
        if self._what in SIGNALS:
            self._read_question_of_a_signal()
        else:
            self._read_question()
        self._read_tested()
        self.query = HistoryQuery(**self._fields)

    def _only(self, slot: str, values: list[str] | None = None) -> str:
        """The first value of a slot that a query can hold only once. Any others are unplaced."""
        values = self._clause.all(slot) if values is None else values
        self.unplaced += self._clause.said_for(slot, values[1:])
        return values[0] if values else ""

    def _read_comparison(self) -> None:
        """Take the other side of "more than yesterday" or "Sam or Kim" out of the clause."""
        clause, words = self._clause, self._clause.words
        if "than_count" in clause:
            self._fields["than"] = clause.one("than_count")
        at = next((at for at, word in enumerate(words) if "than" in word or "or" in word), None)
        if at is None:
            return
        before, after = words[: at + 1], words[at + 1 :]
        slot = next((slot for word in after for slot in COMPARED if slot in word), "")
        other = [word for word in after if slot in word]
        is_ranked = clause.any("more", "fewer") or clause.one("asks") in ("most", "least")
        if not (is_ranked and other and slot in Clause(before)):
            self.unplaced.append(words[at].text)
            return
        self._fields["than"] = as_typed(" ".join(word.means[slot] for word in other))[:80]
        self._clause = Clause([*before, *(word for word in after if word not in other)])

    def _read_exception(self) -> None:
        """Take "apart from CV-101" and the like out of the clause. "Never" asks something else."""
        words = self._clause.words
        at = next((at for at, word in enumerate(words) if "not" in word and word.text != "never"), len(words))
        excepted = next((word for word in words[at + 1 :] if word.means.keys() - {"past"}), None)
        slot = next((slot for slot in ("cause", "kind", "conveyor", "person") if excepted and slot in excepted), None)
        if excepted and slot and not self._clause.asks_yes_or_no:
            self._fields["except_for"] = excepted.means[slot]
            self._clause = Clause([word for word in words if word is not excepted and word is not words[at]])

    def _subject(self) -> str:
        """The table or signal that the question is about."""
        clause, act = self._clause, self._clause.one("act")
        named, asks, kinds = set(clause.all("what")), set(clause.all("asks")), clause.all("kind")
        is_timed = asks & {"how_long", "average"} and "count" not in asks and "day" not in clause.all("group")
        if "alarms" in named:
            named -= set(SIGNALS)
        if act == "repair" and "alarms" in named:
            self._fields["state"], act = "cleared", ""
        if act:
            named.add("stops" if is_timed and act in ("repair", "start") else "actions")
        elif kinds == ["estop"] and not named & {"alarms", "incidents", "decisions"}:
            is_a_stop = is_timed or "stops" in named or clause.one("pick") in ("longest", "shortest")
            named.add("stops" if is_a_stop else "actions")
        elif (kinds or "search" in clause) and not named & {"stops", "downtime"} and not self._says_incident():
            named.add("alarms")
        what = next((subject for subject in SUBJECTS if subject in named), "incidents")
        unrelated = {noun for noun in named - {what} if what not in SURROUNDINGS.get(noun, ())}
        if "pick" in clause and what != "incidents":
            unrelated.discard("stops")
        self.unplaced += clause.said_for("what", unrelated)
        return what

    def _says_incident(self) -> bool:
        return any(re.match("incident|episode|breakdown", word) for word in self._clause.said("what"))

    def _read_filters(self) -> None:
        clause, fields = self._clause, self._fields
        fields["cause"] = self._only("cause")
        self.unplaced += clause.said("not")
        fields["person"], fields["conveyor"] = self._only("person"), self._only("conveyor")
        fields["period"] = as_typed(" ".join(clause.said("period"))).removeprefix("and ")[:80]
        fields["search"] = " ".join([*clause.all("search"), clause.one("check").replace("_", " ")]).strip()[:80]
        for side in ("above", "below"):
            fields[side] = float(self._only(side) or 0)
        self._read_state()
        fields["kind"] = self._kind()
        fields["part"] = self._part()

    def _read_state(self) -> None:
        clause, states = self._clause, self._clause.all("state")
        state = self._only("state", [state for state in states if state != "decided"] or states)
        if state not in STATES.get(self._what, ()):
            self.unplaced += clause.said("state")
        elif state == "acknowledged" and clause.one("opens") == "who" and "pick" in clause:
            self._fields["state"] = "any"  # of "who acknowledged the last alarm?", the answer may be nobody
        else:
            self._fields["state"] = state
        if state == "unacknowledged":  # such an alarm has nobody's name
            self.unplaced += clause.said("person")

    def _kind(self) -> str:
        clause, what = self._clause, self._what
        kinds = clause.all("kind")
        if len(kinds) > 1 or "search" in clause:  # "the drift switch tripped" is no trip of the drive
            kinds = [kind for kind in kinds if kind != "trip"]
        if what == "alarms" and not kinds:
            kinds = [ALARM_OF_SIGNAL[noun] for noun in clause.all("what") if noun in SIGNALS]
        if what == "actions":
            self.unplaced += clause.said_for("kind", set(clause.all("kind")) - {"estop"})
            return self._only("act") or ("estop" if "estop" in kinds else "")
        kind = self._only("kind", kinds)
        is_of_a_stop = what in ("stops", "downtime") and kind in ("estop", "trip")
        if kind and what not in ("alarms", "incidents") and not is_of_a_stop:
            self.unplaced += clause.said("kind")
            return ""
        return kind

    def _part(self) -> str:
        what, fields, parts = self._what, self._fields, self._clause.all("part")
        part = self._only("part", [part for part in parts if part not in ("eye", "motor")] or parts)
        is_implied = fields["cause"] or fields["kind"] or fields["search"] or what in SIGNALS
        if not part or (part in ("eye", "motor") and (is_implied or self._group() == "part")):
            return "any"
        if part == "motor" and what != "alarms":
            if what not in ("stops", "downtime"):
                self.unplaced += self._clause.said("part")
            return "any"
        return part

    def _phrase_after(self, index: int) -> Clause:
        """The noun phrase that follows a word."""
        phrase: list[TaggedWord] = []
        for word in self._clause.words[index + 1 :]:
            if any(modifier in word for modifier in MODIFIERS) or (phrase and "group" in word):
                is_a_verb = ("state" in word or "act" in word) and Clause(phrase).any("what", "cause")
                if is_a_verb:
                    break
                phrase.append(word)
            elif phrase or not ("pick" in word or "period" in word or word.text in LEADS_TO_A_NOUN):
                break
        return Clause(phrase)

    def _noun_after(self, index: int) -> str:
        """The table that the noun phrase after a word speaks of."""
        phrase = self._phrase_after(index)
        nouns = [word.means["what"] for word in phrase.words if "what" in word]
        if nouns:
            return nouns[-1]
        return "incidents" if "cause" in phrase else self._what

    def _is_the_subject(self, noun: str | None) -> bool:
        if noun == "incidents" and self._what == "alarms":  # "the last fault" may be an alarm
            return not self._says_incident() and "cause" not in self._clause
        return noun == self._what or {noun, self._what} == {"stops", "downtime"}

    def _read_picks(self) -> None:
        """Read words such as "last" and "incident 3", which pick the subject or the incident that it belongs to."""
        for index, word in enumerate(self._clause.words):
            is_a_verb = word.text == "last" and "how_long" in self._clause.all("asks")
            if "number" in word:
                self._read_number(word)
            elif "pick" in word and not (is_a_verb and not self._phrase_after(index).words):
                self._read_pick(index, word)

    def _read_number(self, word: TaggedWord) -> None:
        if self._is_the_subject(word.means["what"]):
            self._fields["number"] = int(word.means["number"])
            return
        self._fields["around"] = f"during incident {word.means['number']}"
        if word.means["what"] != "incidents":
            self.unplaced.append(word.text)

    def _read_pick(self, index: int, word: TaggedWord) -> None:
        fields, pick, noun = self._fields, word.means["pick"], self._noun_after(index)
        is_the_subject = self._is_the_subject(noun)
        if is_the_subject and fields.get("pick", pick) == pick:
            limit = min(50, max(1, int(word.means.get("limit_to", 1))))
            is_plural = self._phrase_after(index).words and self._clause.words[index + 1].text.endswith("s")
            if word.text.startswith("recent") and is_plural:
                limit = RECENT
            fields.update(pick=pick, skip=int(word.means.get("skip", 0)), limit=limit)
        elif not is_the_subject and noun in ("incidents", "stops") and not ("skip" in word or "limit_to" in word):
            fields["around"] = f"during the {pick} {noun.removesuffix('s')}"
        else:
            self.unplaced.append(word.text)

    def _read_relations(self) -> None:
        """Read "before" and "after" where they name an incident or a stop."""
        fields, words = self._fields, self._clause.words
        for index, word in enumerate(words):
            relation, phrase = word.means.get("relation"), self._phrase_after(index)
            is_a_response = relation == "after" and self._what in ("actions", "decisions") and word.text != "since"
            if relation in (None, "during") or is_a_response:
                continue
            if relation == "before" and not any(later.means for later in words[index + 1 :]):
                latest = self._history.incidents[-1:]
                if latest and latest[0].is_active and fields.get("cause") in latest[0].causes:
                    fields["around"] = "before the last incident"  # "have we had a jam before?", during one
                continue
            noun = self._noun_after(index)
            is_own_cause = "cause" in self._clause and "cause" not in phrase
            if not phrase.words or noun not in ("incidents", "stops") or is_own_cause:
                self.unplaced.append(word.text)
            elif "around" in fields:
                fields["around"] = fields["around"].replace("during", relation)
            else:
                number, pick = fields.pop("number", 0), fields.pop("pick", "last")
                fields["around"] = f"{relation} incident {number}" if number else f"{relation} the {pick} {noun[:-1]}"

    def _group(self) -> str:
        """The group that follows "which", "per" or "by"."""
        clause, expects_one = self._clause, False
        for word in clause.words:
            if "group" in word and (expects_one or word.text.startswith(("which ", "what "))):
                return word.means["group"]
            if word.means.get("opens") == "what" or word.means.get("asks") in ("each", "most", "least"):
                expects_one = True
            elif word.text not in ("is", "was", "were", "the", "of", "our", "by", "by count"):
                expects_one = False
        if re.match(r"(out )?of the (\w+ )?days\b", clause.text):
            return "day"
        if "day" in clause.all("group") and "average" in clause.all("asks"):
            return "day"
        return {"who": "person", "where": "place"}.get(clause.one("opens"), "")

    def _read_question(self) -> None:
        """Read what is asked of the rows: a count, a time, a ranking or a list."""
        clause, fields = self._clause, self._fields
        asks, group = set(clause.all("asks")), self._group()
        if group in ("place", "one") and self._history.is_a_plant and not fields["conveyor"]:
            group = "conveyor"
        group = {"place": "part", "one": ""}.get(group, group)
        self.unplaced += clause.said("limit", "signals")
        if self._what != "downtime":
            self.unplaced += clause.said("much")
        self.unplaced += self._uncountable()
        if clause.any("more", "fewer"):
            if not clause.asks_yes_or_no or "or" in clause:
                asks.add("least" if "fewer" in clause else "most")
            elif "than" in fields:
                asks.add("fewer" if "fewer" in clause else "more")
            else:
                self.unplaced += clause.said("more", "fewer")
        is_by_length = "how_long" in asks or "longer" in clause.said("more")
        if self._what == "stops" and is_by_length and asks & {"most", "least", "each", "more", "fewer"}:
            fields["what"] = "downtime"
        is_picked = "pick" in fields or "number" in fields
        fields.update(self._kind_of_answer(asks, group, is_picked=is_picked))
        self._note_what_cannot_be_asked()
        if "first_out" in clause and not (fields["period"] or fields["cause"] or "around" in fields):
            fields["around"] = "during the last incident"
        if not (is_picked or fields["period"] or "total" in clause or "around" in fields):
            self._read_tense()

    def _uncountable(self) -> list[str]:
        """The nouns after "how many" that a history does not count, such as conveyors and parcels."""
        nouns = []
        for word, following in pairwise(self._clause.words):
            is_counted = word.means.get("asks") == "count" and word.text.endswith(("many", " of"))
            is_no_row = "group" in following or re.match(THINGS, following.text)
            if is_counted and is_no_row and following.text.endswith(("s", "people")):
                nouns.append(following.text)
        return nouns

    def _kind_of_answer(self, asks: set[str], group: str, *, is_picked: bool) -> dict[str, str]:
        """The query's `asks` and `by`."""
        clause, what = self._clause, self._fields["what"]
        if "average" in asks and group == "day":
            return {"asks": "average", "by": "day"}
        for ranking in ("most", "least", "each") if group else ("most", "least"):
            if ranking in asks:
                return {"asks": ranking, "by": group or ("hour" if "when" in asks else USUAL_GROUPS.get(what, "cause"))}
        for figure in FIGURES:
            if figure in asks:
                return {"asks": "how_long" if figure == "count" and what == "downtime" else figure}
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

    def _note_what_cannot_be_asked(self) -> None:
        clause, fields, asks = self._clause, self._fields, self._fields.get("asks")
        if asks == "count" and "pick" in fields and fields["limit"] == 1:
            self.unplaced += clause.said("pick")
        if asks in ("how_long", "average") and "acknowledged" in clause.all("state"):
            self.unplaced += clause.said("state")  # an alarm's length is not the time to acknowledge it
        if asks in ("most", "least") and re.search("highest|lowest|peak", clause.text) and fields["kind"]:
            self.unplaced += clause.said("asks")  # an alarm's reading is only part of its text

    def _read_tense(self) -> None:
        """Read what the tense or the article implies: "have we been down" is this stop, and "the jam" the last."""
        clause, fields, asks = self._clause, self._fields, self._fields.get("asks")
        is_present = "now" in clause or ("past" not in clause and re.match("is |are |any alarms$", clause.text))
        if asks == "ago" or (asks == "how_long" and re.search(HOW_LONG_ONE_LASTED, clause.text)):
            fields["pick"] = "last"
            if "running" in clause.text:
                fields["what"] = "stops"
        elif self._history.is_a_plant:
            return
        elif asks == "how_long" and fields["what"] == "stops" and not fields["cause"]:
            if "now" in clause or re.search(r"\b(been|is|are)\b", clause.text):
                fields["state"] = "active"
        elif is_present and self._what in ("alarms", "incidents") and "state" not in fields:
            fields["state"] = "active"

    def _read_question_of_a_signal(self) -> None:
        clause, fields, asks = self._clause, self._fields, set(self._clause.all("asks"))
        if "around" not in fields or "pick" in fields:
            self.unplaced += clause.said("person", "pick", "more", "fewer")
        self.unplaced += clause.said_for("asks", ("count", "how_long", "ago", "how_often", "each"))
        if clause.asks_yes_or_no:
            fields["asks"] = "any"
            if not clause.any("above", "below", "limit"):
                self.unplaced.append(clause.words[0].text)
            if not (fields["period"] or "past" in clause):
                fields["period"] = "the last minute"
        elif extreme := asks & {"most", "least"}:
            fields["asks"] = min(extreme)
        elif "when" in asks:
            self.unplaced += clause.said("asks")
        elif not (asks or fields["period"] or fields["cause"] or "around" in fields or "past" in clause):
            fields["asks"] = "now"

    def _read_tested(self) -> None:
        """Tell the filters that pick from those that are asked about, as in "was the last stop an E-stop?"."""
        words, fields = self._clause.words, self._fields
        if fields.get("asks") != "any" or not ("pick" in fields or "number" in fields):
            return
        at = next(at for at, word in enumerate(words) if "pick" in word or "number" in word)
        picking: set[str] = set()
        for word in () if "number" in words[at] else self._phrase_after(at).words:
            picking.update(word.means)
            if "what" in word:
                break
        if "act" in picking:
            picking.add("kind")
        given = [name for name in FILTERS if fields.get(name) not in (None, "", "any")]
        fields["tested"] = [name for name in given if name not in picking]
        if not fields["tested"] and fields["period"]:
            fields["tested"] = ["period"]
