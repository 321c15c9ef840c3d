"""Placing an alarm that is written in words: "Motor current high: 15.2A (threshold 12A)" is `current_high`."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from agent.catalogue import Catalogue
from agent.catalogue.wordings import Wordings
from sim.events import AlarmCode, Place

MAX_CHARS = 500  # an alarm says what it is in its first words
UNNAMED_EYE = "eye"


@dataclass(frozen=True, slots=True)
class Phrase:
    code: AlarmCode
    source: str  # as in an `Alarm`; an eye whose place is not given is "eye", or "eye 2" where it has a number
    value: float | None = None
    limit: float | None = None
    active: bool = True  # False for an alarm that has cleared, is denied, or quotes a reading within its limit


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_NUMBER = r"(?<![\w.:])(\d{1,6}(?:\.\d+)?)(?![\d:]|\.\d)"
_AMP_UNIT = r"a|amps?|amperes?"
_OUGHT = r"(?:expected|(?:should|must) (?:be|stay|remain)|keep|normally|usually)"


_CIRCUMSTANCE = re.compile(
    r"(?<=[\w,]) (?:at|near|by|next to|beside|before|after|due to|because|possibl\w+|check|since) .*"
    r"|(?<=\)).*|(?<=\w) \|.*"
)

_ALARMING = _any(
    r"(?:current|load|amps) (?:alarm|warning|alert|fault|limit)|abnormal|not (?:normal|ok)|(?:out of"
    r"|outside)(?: \w+)? range"
)

_LIMIT_WORD = (
    r"limit|lim|threshold|thresh|set ?point|sp|max\w*|min|minimum|trip (?:level|point|at)|rat(?:ed|ing)"
    r"|allowed|permitted"
)
_NAMED_LIMIT = _any(r"(?:high|hi|upper|low|lo|lower) (?:limit|lim|threshold|set ?point)|max\w*|min|minimum")
_BEFORE_LIMIT = re.compile(
    rf"(?:\b(?:{_LIMIT_WORD}|over|above|below|under|exceed\w*|than|vs|versus|against|of)|[<>/]=?)"
    r"(?:[\s:=(.]|\b(?:is|of|for|was|at|the|an?|its|set|to)\b)*$"
)
_AFTER_LIMIT = re.compile(rf" ?(?:is the (?:most )?)?(?:{_LIMIT_WORD})\b(?![\s:=]*(?:of |is |for |at )?\d)")
_BEFORE_ASIDE = re.compile(r"\b(?:by|from) $")
_BEFORE_USUAL = re.compile(
    r"(?<!not )(?<!to )(?<!of )(?<!outside )\b(?:normal\w*|usual\w*|nominal|expected|should be"
    r"|range)[\s:=(]*(?:is )?(?:[\d.]+ ?a? (?:to )?)?$"
)
_PERCENT_OF_LIMIT = re.compile(rf"{_NUMBER} ?% of (?:\w+ )?(?:{_LIMIT_WORD})")
_BEFORE_TAG = re.compile(
    r"(?:\b(?:motor|drive|conveyor|line|belt|zone|station|alarm|alm|err|error|event|code|fault|phase"
    r"|no|[a-z]{1,2})|#) ?$"
)
_BEFORE_READING = re.compile(
    r"\b(?:at|is|be|to|of|vs|sp|pv|hi|lo|(?:against|over|above|under|below|vs|with|on) an?) ?$"
)

# An alarm is over only where that is said of the alarm itself: "E-stop pressed, operator OK" is still an E-stop.
_CLAUSE_END = re.compile(r"[,;()\[\]|!]|[.:](?!\d)|\b(?:but|due to|because|while|when|once|if|until)\b")
_OVER = (
    r"(?:clear(?:ed)?|reset|released|restored|recovered|resolved|ok|okay|healthy|inactive|deactivated|disengaged|rtn"
    r"|gone|unblocked|resumed|fine|ended|normal(?:i[sz]ed)?|false alarm|(?:back|return\w*) (?:to|in) (?:normal|range)"
    r"|(?:back )?within (?:\w+ )?(?:limits?|range))"
)
_TAIL = r"(?: again| now| ok)?(?: (?:at|by|after|to) .*| [\d.]+ ?\w*| and .*)?$"
_ENDS_OVER = re.compile(
    rf"\b{_OVER}{_TAIL}|\bno longer\b|^(?:cleared|rtn|resolved|released) |^reset (?:the )?e\w* ?stop$"
)
_ONLY_OVER = re.compile(rf"(?:(?:now|alarm|has|been|is|it|was|then|status|state|all) )*{_OVER}{_TAIL}")
_NOT_OVER = re.compile(
    r"\b(?:not|never|\w+n't|cannot|fail\w* to|unable to|awaiting|waiting|needs?|requires?|must|please|press|before"
    r"|(?<!back )(?<!returned )(?<!restored )to|after|no|above|below|over|under|than|of|outside"
    r"|exceed\w*|beyond|expected)"
    rf"(?: \w+){{0,3}} {_OVER}\b"
)
_DENIED = _any(
    r"(?:no|not|never|without|\w+n't)(?: (?:been|be|an?|too|any|motor|drive|prox\w*|sensor|eye|belt))* "
    r"(?:high|low|over ?(?:current|load\w*)|over|above|under ?(?:current|speed)|exceed\w*|blocked|timed? ?outs?|trip\w*"
    r"|pressed|pushed|activ\w+|triggered|engaged|e ?stop|emergency|chatter\w*|faults?|alarms?)"
    r"|(?:nobody|no one) (?:pressed|hit|pushed)"
)
_SWITCHED_OFF = re.compile(r"(?:stop|timeout|high|low|blocked) ?[:=] ?(?:off|false|no|0)$")

_EYE_NUMBER = re.compile(r"\b(?:pec?|eye|sensor|prox|photocell) #?(\d{1,4})\b(?![.:]\d| ?(?:s|secs?|seconds?|ms)\b)")
_DURATION = re.compile(rf"{_NUMBER} ?(ms|s|secs?|seconds?|mins?|minutes?)\b")


@lru_cache(maxsize=4096)
def recognise(catalogue: Catalogue, text: str) -> Phrase | None:
    """The conveyor alarm that `text` reports; None if it reports something else, or too little to tell."""
    say, words = catalogue.wordings, _normalised(text[:MAX_CHARS])
    topic = _CIRCUMSTANCE.sub("", words)
    for _, rank in sorted(_subjects(say, words)):
        read = _readers(say)[rank][1]
        is_foreign = say.foreign.search(topic) or (read is _eye and say.other_quantity.search(topic))
        if (read is _estop or not is_foreign) and (phrase := read(say, words)):
            return phrase
    return None


def _subjects(say: Wordings, words: str) -> list[tuple[int, int]]:
    """Where each is named, and its reader. The first is the one reported: "E-stop pressed after the current rose"."""
    return [
        (match.start(), rank) for rank, (subject, _) in enumerate(_readers(say)) if (match := subject.search(words))
    ]


def _normalised(text: str) -> str:
    """Lower-case words with single spaces, from tags such as `MotorCurrent_HI`, and with points for decimal commas."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2265", ">").replace("\u2264", "<")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", text).casefold()
    text = re.sub(
        r"(?<![\da] )(?<= )[-\u2013\u2014] |(?<= )[-\u2013\u2014] (?!\d)", "| ", text
    )  # a dash between clauses
    text = re.sub(r"(?<=\d),(?=\d{1,2}(?![\d.]))", ".", text)
    text = re.sub(r"(?<=[a-z])(?=\d)|(?<=[a-z])\.(?=[a-z])|[_\-\u2010-\u2015]", " ", text)
    text = re.sub(rf"{_OUGHT} (?:under|below|<)", "max", re.sub(rf"{_OUGHT} (?:over|above|>)", "min", text))
    return " ".join(text.split())


def _stands(say: Wordings, words: str) -> bool:
    """Whether the alarm is in, and neither over nor denied."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(re.sub(r"\w* \b(?:when|once|if|until) \w+", ",", words))]
    subject = min(_subjects(say, words), default=None)
    own = [each for each in clauses if subject and _readers(say)[subject[1]][0].search(each)] or clauses[:1]
    is_over = any(_ENDS_OVER.search(each) and not _NOT_OVER.search(each) for each in own)
    # A number after "normal" in an aside is the usual reading.
    is_over |= any(_ONLY_OVER.fullmatch(each) for each in clauses) and not re.search(r"\bnormal\W*\d", words)
    is_denied = any(_DENIED.search(each) for each in own) or any(
        re.match("not ", each) and _DENIED.fullmatch(each) for each in clauses
    )
    return not (is_over or is_denied or _SWITCHED_OFF.search(words))


def _reading(words: str, unit: str) -> tuple[float | None, float | None]:
    """The value and its limit, among numbers that carry `unit` or no unit at all."""
    values: list[float] = []
    bare: list[float] = []
    limits: list[float] = []
    usual: list[float] = []
    for match in re.finditer(rf"{_NUMBER} ?(?:({unit})\b)?", words):
        before, after = words[: match.start()], words[match.end() :]
        other_unit = re.match(r"%|(?:m?s|secs?|seconds?|mins?|minutes?|h|hours?|k?v|k?w|hz|ma|times|x)\b", after)
        is_tag = not before or (_BEFORE_TAG.search(before) and not _BEFORE_READING.search(before))
        if _BEFORE_ASIDE.search(before) or (not match[2] and (other_unit or (is_tag and "." not in match[1]))):
            continue
        lead = _BEFORE_LIMIT.search(before)
        is_limit = _AFTER_LIMIT.match(after) or (lead and (values or bare or not lead[0].startswith("of")))
        is_limit = is_limit and not re.match(r" ?(?:[/<>]|vs)", after)  # the left of a comparison is the reading
        readings = values if match[2] else bare
        (usual if _BEFORE_USUAL.search(before) else limits if is_limit else readings).append(float(match[1]))
    values += bare[::-1]  # of numbers with no unit, the earlier are the likelier to be tags
    if not values and (percent := _PERCENT_OF_LIMIT.search(words)):
        return float(percent[1]), 100.0
    limits += usual[-1:]  # where no limit is given, the top of what is usual stands for one
    return (values[0] if values else None), (limits[0] if limits else None)


def _against_limit(
    say: Wordings, code: AlarmCode, source: str, words: str, value: float | None, limit: float | None
) -> Phrase:
    """Where the words say that a limit was passed and the numbers seem not to, it is the numbers that were misread."""
    is_high = code is AlarmCode.CURRENT_HIGH
    is_within = value is not None and limit is not None and (value < limit if is_high else value > limit)
    if is_within and (say.high if is_high else say.low).search(_NAMED_LIMIT.sub("", words)):
        return Phrase(code, source, None, limit, _stands(say, words))
    return Phrase(code, source, value, limit, _stands(say, words) and not is_within)


def _current(say: Wordings, words: str) -> Phrase | None:
    value, limit = _reading(words, _AMP_UNIT)
    if say.other_quantity.search(words) and not re.search(rf"\d ?(?:{_AMP_UNIT})\b|motor current|amps", words):
        return None
    if say.thermal.search(words):
        return _thermal(say, words)
    high, low = say.high.search(words), say.low.search(words)
    # "Back below the limit" ends a high alarm, and "below the maximum" never began one.
    if eased := re.search(r"\bback (?:below|under|down)|\b(?:below|under) (?:\w+ )?(?:max\w*|high|upper)\b", words):
        return Phrase(AlarmCode.CURRENT_HIGH, "motor", value, limit, active=not eased)
    if (low and (not high or low.start() < high.start())) or (not high and "<" in words):
        return _against_limit(say, AlarmCode.CURRENT_LOW, "motor", words, value, limit)
    if say.tripped.search(words):
        return Phrase(AlarmCode.OVERCURRENT_TRIP, "motor", value, limit, _stands(say, words))
    if high or limit is not None or _ALARMING.search(words) or not _stands(say, words):
        return _against_limit(say, AlarmCode.CURRENT_HIGH, "motor", words, value, limit)
    return None


def _speed(say: Wordings, words: str) -> Phrase | None:
    value, limit = _reading(words, "m/s|mps")
    slow = say.low.search(words) or "<" in words or (value is not None and limit is not None and value < limit)
    if (slow or not _stands(say, words)) and not re.search(r"\b(?:over ?speed|high|max\w*)\b", words):
        return _against_limit(say, AlarmCode.UNDERSPEED, "tail", words, value, limit)
    return None


def _eye(say: Wordings, words: str) -> Phrase | None:
    conditions = (
        (say.chatter, AlarmCode.EYE_CHATTER),
        (say.blocked, AlarmCode.EYE_BLOCKED),
        (say.overdue, AlarmCode.PARCEL_OVERDUE),
        (say.timeout, AlarmCode.EYE_TIMEOUT),
    )
    code = next((code for pattern, code in conditions if pattern.search(words)), None)
    active = _stands(say, say.overdue.sub(" ", words))  # "not triggered" is the trouble itself
    if code is None and (active or not say.eye.search(words)):
        return None
    seconds = _DURATION.search(words)
    unit_s = 0.001 if seconds and seconds[2] == "ms" else 60 if seconds and seconds[2].startswith("min") else 1
    value = float(seconds[1]) * unit_s if seconds else None
    return Phrase(code or AlarmCode.EYE_TIMEOUT, _which_eye(say, words), value, None, active)


def _which_eye(say: Wordings, words: str) -> str:
    named = [(match.start(), place) for place in Place if (match := getattr(say, place).search(words))]
    if named:
        return min(named)[1]
    number = _EYE_NUMBER.search(words)
    return f"{UNNAMED_EYE} {int(number[1])}" if number else UNNAMED_EYE


def _estop(say: Wordings, words: str) -> Phrase | None:
    if say.routine.search(words) and not say.pressed.search(words):
        return None
    return Phrase(
        AlarmCode.ESTOP_MISMATCH if say.mismatch.search(words) else AlarmCode.ESTOP, "estop", active=_stands(say, words)
    )


def _thermal(say: Wordings, words: str) -> Phrase:
    return Phrase(AlarmCode.THERMAL_TRIP, "motor", active=_stands(say, words))


def _stall(say: Wordings, words: str) -> Phrase:
    return Phrase(AlarmCode.OVERCURRENT_TRIP, "motor", active=_stands(say, words))


def _start(say: Wordings, words: str) -> Phrase | None:
    is_ours = re.search(r"\b(?:motor|drive|conveyor|belt|line)\b|^(?:start|fail)", words)
    return Phrase(AlarmCode.START_FAILED, "motor", active=_stands(say, words)) if is_ours else None


def _infeed(say: Wordings, words: str) -> Phrase:
    return Phrase(AlarmCode.NO_INFEED, Place.ENTRY, active=_stands(say, words))


def _readers(say: Wordings) -> tuple[tuple[re.Pattern[str], Callable[[Wordings, str], Phrase | None]], ...]:
    return (
        (say.estop, _estop),
        (say.thermal, _thermal),
        (say.stalled, _stall),
        (say.start_failed, _start),
        (say.no_infeed, _infeed),
        (say.amps, _current),
        (say.underspeed, _speed),
        (say.belt_speed, _speed),
        (say.eye, _eye),
        (say.late_parcel, _eye),
    )
