"""Placing an alarm that is written in words: "Motor current high: 15.2A (threshold 12A)" is `current_high`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from agent.alarms.numbers import AMPS, MPS, seconds_in, value_and_limit
from agent.alarms.statements import OVER, Statement, statements
from agent.alarms.wordings import AlarmWord, Terms, load_wordings, normalised
from agent.catalogue import Catalogue
from agent.catalogue.rules import IGNORED, AlarmRule
from agent.catalogue.signs import NAMING, is_placed
from sim.events import Alarm, AlarmCode, Part, Place, own_code

MAX_CHARS = 500  # an alarm says what it is in its first words
UNNAMED_EYE, ANYWHERE = "eye", "line"
OF_AN_EYE = (AlarmCode.EYE_BLOCKED, AlarmCode.PARCEL_OVERDUE, AlarmCode.EYE_TIMEOUT, AlarmCode.EYE_CHATTER)
SOURCES: dict[str, str] = {
    AlarmCode.UNDERSPEED: "tail",
    AlarmCode.NO_INFEED: Place.ENTRY,
    AlarmCode.ESTOP: "estop",
    AlarmCode.ESTOP_MISMATCH: "estop",
}
UNITS: dict[str, str] = {
    **dict.fromkeys((AlarmCode.CURRENT_HIGH, AlarmCode.CURRENT_LOW, AlarmCode.OVERCURRENT_TRIP), AMPS),
    AlarmCode.UNDERSPEED: MPS,
}
_SPOKEN = {Part.CONVEYOR: "conveyor", **{Part(place): f"{place} eye" for place in Place}}
_OUGHT = r"(?:expected|(?:should|must) (?:be|stay|remain)|keep|normally|usually)"
_EYE_NUMBER = re.compile(r"\b(?:pec?|eye|sensor|prox|photocell) #?(\d{1,4})\b(?![.:]\d| ?(?:s|secs?|seconds?|ms)\b)")


@dataclass(frozen=True, slots=True)
class Phrase:
    code: str  # an `AlarmCode`; `NAMING` and a cause; or for an unknown alarm, its `own_code`
    source: str  # as in an `Alarm`; an eye whose place is not given is "eye", or "eye 2" where it has a number
    value: float | None = None
    limit: float | None = None
    active: bool = True  # False for an alarm that has cleared, is denied, or quotes a reading within its limit
    is_ours: bool | None = field(default=True, compare=False)  # about this conveyor; None where it does not say

    def meaning(self, catalogue: Catalogue) -> str:
        """For people."""
        where = f", at the {self.source} eye" * (self.source in tuple(Place))
        if self.code.startswith(NAMING):
            what = f"names {catalogue.label(self.code.removeprefix(NAMING))}"
        elif is_placed(self.code):
            what = self.code.replace("estop", "E-stop").replace("_", " ")
        else:
            what = "other equipment" if self.is_ours is False else "unknown alarm"
        return what + where + ", cleared" * (not self.active)


def reading_of(catalogue: Catalogue, alarm: Alarm) -> Phrase:
    return read_alarm(catalogue, alarm.text, "" if alarm.code.startswith(own_code("")) else alarm.code)


def placed(catalogue: Catalogue, alarm: Alarm) -> Alarm:
    """An alarm from elsewhere takes our code where its words or its own code can be placed."""
    if is_placed(alarm.code):
        return alarm
    phrase = reading_of(catalogue, alarm)
    if not is_placed(phrase.code):
        return alarm
    return replace(
        alarm,
        code=phrase.code,
        source=alarm.source if alarm.source in tuple(Place) else phrase.source,
        active=alarm.active and phrase.active,
        value=phrase.value if alarm.value is None else alarm.value,
        limit=phrase.limit if alarm.limit is None else alarm.limit,
    )


@lru_cache(maxsize=4096)
def read_alarm(catalogue: Catalogue, text: str, code: str = "") -> Phrase:
    """The site's own rules come first, then the vocabulary on the text, and then on the `code` that came with it."""
    text, code = text[:MAX_CHARS], code[:MAX_CHARS]
    rule = next((rule for rule in catalogue.rules if rule.fits(text) or rule.fits(code)), None)
    phrase = _read(catalogue, text, rule)
    if rule or is_placed(phrase.code) or not code:
        return phrase
    by_code = _read(catalogue, code, None)
    is_better = is_placed(by_code.code) and phrase.is_ours is not False
    if is_better:
        return replace(by_code, active=by_code.active and phrase.active)
    return replace(phrase, is_ours=by_code.is_ours) if phrase.is_ours is None else phrase


def _read(catalogue: Catalogue, text: str, rule: AlarmRule | None) -> Phrase:
    wordings, plain = load_wordings(), _plain(catalogue, text)
    words = wordings.words(_with_states_spelt_out(plain))
    said = statements(wordings, words)
    if said[0].meaning(wordings) is None:
        said[0] = replace(said[0], terms=said[0].terms | _implied(plain))
    meant = [(each, meaning) for each in said if (meaning := each.meaning(wordings))]
    statement, meaning = min(meant, key=lambda pair: (pair[0].is_over, pair[1].is_vague), default=(said[0], None))
    if meaning and meaning.is_an_end and (worry := next((each for each in said if each.is_worrying(wordings)), None)):
        statement, meaning = worry, None  # one part is well, but that is not the news
    if rule:
        # The rule says that its own words are an alarm, so only the rest can say that it is over.
        rest = wordings.words(_with_states_spelt_out(_plain(catalogue, rule.rest(text))))
        by_rest = statements(wordings, rest)[0]
        statement = replace(by_rest, terms=statement.terms)
    if rule and rule.means == IGNORED:
        return Phrase(own_code(text), ANYWHERE, active=not statement.is_over, is_ours=False)
    if not (rule or meaning):
        return _unknown(catalogue, text, statement, words)
    means = rule.means if rule else meaning.means if meaning else ""
    place = (rule and rule.where) or _place(words)
    if means in catalogue.causes:
        source = place if place and catalogue.has_place(means) else ANYWHERE
        return Phrase(NAMING + means, source, active=not statement.is_over)
    return _with_reading(AlarmCode(means), statement, plain, place)


def _plain(catalogue: Catalogue, text: str) -> str:
    """With the site's tags spelt out as the parts that they stand for."""
    plain = normalised(text)
    for part, tag in sorted(catalogue.tags.items(), key=lambda pair: -len(pair[1])):
        plain = re.sub(rf"(?<!\w){re.escape(normalised(tag))}(?!\w|\.\d)", _SPOKEN.get(part, part), plain)
    return re.sub(rf"{_OUGHT} (?:under|below|<)", "max", re.sub(rf"{_OUGHT} (?:over|above|>)", "min", plain))


def _with_states_spelt_out(plain: str) -> str:
    """`= 0` at the end says that the alarm is out. A "normal" that brings a number is only the usual reading."""
    plain = re.sub(r" ?(?:[=:]|(?:1 )?>|\bis) ?(?:0|no|off|false)\W*$", " false", plain)
    plain = re.sub(r" ?(?:[=:]|0 >) ?(?:1|yes)\W*$", " true", plain)
    plain = re.sub(r"\bf ?\d{2,5}\b", "fault code", plain)
    return re.sub(r"(?<=[(,;|]) ?normal(?=\W*(?:[a-z]+ ){0,2}\d)", " usual", plain)


def _implied(plain: str) -> Terms:
    """A number in amps that has a limit speaks of the current."""
    value, limit = value_and_limit(plain, AMPS)
    has_amps = re.search(rf"\d ?(?:{AMPS})\b", plain) and value is not None and limit is not None
    return frozenset({"current", "limit"} if has_amps else ())


def _with_reading(code: AlarmCode, statement: Statement, plain: str, place: Place | None) -> Phrase:
    active = not statement.is_over
    if code in OF_AN_EYE:
        number = _EYE_NUMBER.search(plain)
        eye = place or (f"{UNNAMED_EYE} {int(number[1])}" if number else UNNAMED_EYE)
        return Phrase(code, eye, seconds_in(plain), None, active)
    value, limit = value_and_limit(plain, UNITS[code]) if code in UNITS else (None, None)
    is_high = code is AlarmCode.CURRENT_HIGH
    if code is not AlarmCode.OVERCURRENT_TRIP and value is not None and limit is not None:
        is_within = value < limit if is_high else value > limit
        if is_within and active and statement.terms & ({"high", "overloaded"} if is_high else {"low"}):
            value = None  # the words say that the limit was passed, so it is the numbers that were misread
        else:
            active &= not is_within
    return Phrase(code, SOURCES.get(code, "motor"), value, limit, active)


def _place(words: Sequence[AlarmWord]) -> Place | None:
    return next((place for word in words for place in Place if place in word.terms), None)


def _unknown(catalogue: Catalogue, text: str, statement: Statement, words: Sequence[AlarmWord]) -> Phrase:
    """Its clear has the code of the alarm itself."""
    terms, ours = statement.terms, {*load_wordings().subjects, "drift", "parcel"} - {"sensor", "load", "current"}
    is_ours = (
        False
        if terms & {"foreign", "building", "fan", "network"}
        else (not statement.has_stranger and bool(terms & ours)) or None
    )
    ends = {
        each
        for word in words
        if statement.is_over and word.terms & {*OVER, "false", "deny"}
        for each in word.text.split()
    }
    name = " ".join(each for each in text.split() if each.strip(".,:;()[]").casefold() not in ends)
    return Phrase(own_code(name or text), ANYWHERE, active=not statement.is_over, is_ours=is_ours)
