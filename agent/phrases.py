"""Placing an alarm that is written in words: "Motor current high: 15.2A (threshold 12A)" is `current_high`."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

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
_PARCEL = r"(?:parcel|package|product|carton|box|item|tote|object|part|case)(?:e?s)?"

_ESTOP = _any(
    r"e ?stop\w*|e/stop|safety stop|mushroom button|(?:emergency|emerg|emg|em) (?:stop\w*|off|button"
    r"|shut ?down|halt)|pull ?(?:cord|wire)"
)
_EYE = _any(
    r"prox\w*|(?:photo ?)?eyes?|photo ?(?:cell|electric|sensor)s?|pec?|light (?:barrier|beam)|beam"
    rf"|(?:{_PARCEL}|presen(?:ce|t)|position|jam|optical|laser|inductive|belt|conveyor|entry|infeed"
    r"|middle|mid|exit|discharge"
    r"|outfeed) (?:sensor|detect\w+)"
    r"|(?:(?<![a-z] )|(?<=alarm )|(?<=warning )|(?<=the )|(?<=on )|(?<=at ))sensor"
)
_AMPS = _any(
    r"(?:over|under) ?current|amp(?:s|eres?|erage)?|curr|(?:motor|drive) (?:over ?|under ?)?load(?:ed)?"
    r"|current(?! (?:position|value|state|status|mode|time|date|level|speed|recipe|job|step|user|count|sensor|shift))"
    r"|(?:motor|drive|draw\w*|pull\w*)\b.*\d ?a(?:mps?)?|over ?load(?:ed)? (?:\w+ ){0,2}(?:motor|drive)"
    r"|(?:^|vfd )over ?load|\d ?a\b.*(?:\b(?:motor|drive)|[<>] ?[\d.]+ ?a)"
)
_BELT_SPEED = _any(
    r"(?:belt|conveyor|tail|line)(?: \w+){0,2} (?:speed|slow\w*)|speed (?:\w+ ){0,2}(?:belt|conveyor)|m/s"
)
_TRIP = r"(?:trip\w*|shut ?down|cut ?out)"

# Other machines and other quantities raise alarms in the same words.
_FOREIGN = _any(
    r"pumps?|fans?|blowers?|compressors?|generators?|gen|turbines?|rotor|pitch|yaw|blades?|nacelle|tower|wind|grid"
    r"|batter(?:y|ies)|charg(?:er|ing)|ups|heat(?:er|ing)|cool(?:er|ing|ant)|chiller|hvac|boiler|valves?|tank|oil"
    r"|hydraulic|transformer|converter|capacitor|crane|hoist|lift|elevator|spindle|robot|mixer|agitator|door|gate"
    r"|leakage|earth|ground|residual|loop|network|ethernet|modbus|profi(?:bus|net)|can ?(?:bus|open)|server"
    r"|comms?|communications?|heartbeat|database|login|card|badge|wash|smoke|gas"
)
_CIRCUMSTANCE = re.compile(
    r"(?<=[\w,]) (?:at|near|by|next to|beside|before|after|due to|because|possibl\w+|check|since) .*"
    r"|(?<=\)).*|(?<=\w) \|.*"
)
_OTHER_QUANTITY = _any(r"temp|temperature|pressure|humidity|vibration|voltage|frequency")

_HIGH = _any(
    r"high\w*|hi|hh|hihi|over\w*|above|exceed\w*|excess\w*|spik\w+|surg\w+|elevated|ris(?:e|es|en|ing)|rose|jump\w*"
    r"|climb\w*|increas\w+|max\w*|upper|too (?:much|many)|up|greater|more than|beyond|past"
)
_LOW = _any(
    r"low\w*|lo|ll|lolo|under(?! load)\w*|below|drop\w*|fell|fall\w*|dip\w*|min|minimum|too little"
    r"|less than|zero|slow\w*"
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

_TIMEOUT = _any(
    r"tim(?:e|ed|es|ing) ?outs?|no (?:signal|response|pulses?|change|detection|reading)|not respond\w*|unresponsive"
    r"|(?:not|\w+n't) (?:changed|switched|fired|toggled)"
    r"|silent|failed to respond|(?:stuck|inactive|idle|dead) for|(?:lost|loss of) signal"
    r"|signal los[st]|stopped responding|timer expired"
)
_BLOCKED = _any(
    r"block\w*|covered|obstruct\w*|occluded|(?:stuck|held|stays|sitting|jammed) (?:on|at|in)|(?:not"
    r"|\w+n't|failed to) clear\w*"
)
_OVERDUE = _any(
    rf"overdue|(?:not|never|\w+n't|fail\w* to) (?:arriv|reach|detect|seen?|trigger)\w*|no {_PARCEL}"
    rf"|without an? {_PARCEL}|missing|late|nothing"
)
_CHATTER = _any(r"chatter\w*|flicker\w*|bounc\w+|flapping|toggling|erratic|intermittent|unstable")
_MISMATCH = _any(
    r"mismatch\w*|discrepan\w+|disagree\w*|(?:one|single) channel|channel (?:fault|error)|wiring|wire break"
)
_ROUTINE = _any(r"test(?:ed|ing)?|inspection|drill|due(?! to)")
_PRESSED = _any(r"pressed|pushed|hit|pulled|triggered|activated|engaged|tripped")
_THERMAL = _any(
    rf"thermal (?:overload|relay|{_TRIP})|(?:overload|o/l|ol)(?: relay| protection)? {_TRIP}"
    rf"|{_TRIP} on (?:thermal|overload)"
)
_TRIPPED = _any(rf"(?<!no )(?<!not ){_TRIP}(?! (?:level|point|limit|at|(?:the|its) .*(?:limit|threshold|alarm)))")
_STALLED = _any(r"(?:motor|drive) stall\w*|(?:stall|jam) trip\w*")
_START_FAILED = _any(r"(?:fail\w* to|not|won't|didn't|unable to|cannot) (?:re ?)?start|start(?: ?up)? fail\w*")
_NO_INFEED = _any(
    r"no (?:in ?)?feed|(?:in ?feed|line|conveyor) (?:starv\w+|empty)|starvation"
    rf"|no {_PARCEL} (?:\w+ ){{0,2}}(?:in ?feed|entry)"
)
_UNDERSPEED = _any(r"under ?speed|zero speed")
_PLACES = {
    Place.ENTRY: _any(r"entry|entrance|in ?feed|inlet"),
    Place.MIDDLE: _any(r"middle|mid|cent(?:re|er)"),
    Place.EXIT: _any(r"exit|discharge|out ?feed|outlet"),
}
_EYE_NUMBER = re.compile(r"\b(?:pec?|eye|sensor|prox|photocell) #?(\d{1,4})\b(?![.:]\d| ?(?:s|secs?|seconds?|ms)\b)")
_DURATION = re.compile(rf"{_NUMBER} ?(ms|s|secs?|seconds?|mins?|minutes?)\b")


@lru_cache(maxsize=4096)
def recognise(text: str) -> Phrase | None:
    """The conveyor alarm that `text` reports; None if it reports something else, or too little to tell."""
    words = _normalised(text[:MAX_CHARS])
    topic = _CIRCUMSTANCE.sub("", words)
    for _, rank in sorted(_subjects(words)):
        read = _READERS[rank][1]
        is_foreign = _FOREIGN.search(topic) or (read is _eye and _OTHER_QUANTITY.search(topic))
        if (read is _estop or not is_foreign) and (phrase := read(words)):
            return phrase
    return None


def _subjects(words: str) -> list[tuple[int, int]]:
    """Where each is named, and its reader. The first is the one reported: "E-stop pressed after the current rose"."""
    return [(match.start(), rank) for rank, (subject, _) in enumerate(_READERS) if (match := subject.search(words))]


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


def _stands(words: str) -> bool:
    """Whether the alarm is in, and neither over nor denied."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(re.sub(r"\w* \b(?:when|once|if|until) \w+", ",", words))]
    subject = min(_subjects(words), default=None)
    own = [each for each in clauses if subject and _READERS[subject[1]][0].search(each)] or clauses[:1]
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


def _against_limit(code: AlarmCode, source: str, words: str, value: float | None, limit: float | None) -> Phrase:
    """Where the words say that a limit was passed and the numbers seem not to, it is the numbers that were misread."""
    is_high = code is AlarmCode.CURRENT_HIGH
    is_within = value is not None and limit is not None and (value < limit if is_high else value > limit)
    if is_within and (_HIGH if is_high else _LOW).search(_NAMED_LIMIT.sub("", words)):
        return Phrase(code, source, None, limit, _stands(words))
    return Phrase(code, source, value, limit, _stands(words) and not is_within)


def _current(words: str) -> Phrase | None:
    value, limit = _reading(words, _AMP_UNIT)
    if _OTHER_QUANTITY.search(words) and not re.search(rf"\d ?(?:{_AMP_UNIT})\b|motor current|amps", words):
        return None
    if _THERMAL.search(words):
        return _thermal(words)
    high, low = _HIGH.search(words), _LOW.search(words)
    # "Back below the limit" ends a high alarm, and "below the maximum" never began one.
    if eased := re.search(r"\bback (?:below|under|down)|\b(?:below|under) (?:\w+ )?(?:max\w*|high|upper)\b", words):
        return Phrase(AlarmCode.CURRENT_HIGH, "motor", value, limit, active=not eased)
    if (low and (not high or low.start() < high.start())) or (not high and "<" in words):
        return _against_limit(AlarmCode.CURRENT_LOW, "motor", words, value, limit)
    if _TRIPPED.search(words):
        return Phrase(AlarmCode.OVERCURRENT_TRIP, "motor", value, limit, _stands(words))
    if high or limit is not None or _ALARMING.search(words) or not _stands(words):
        return _against_limit(AlarmCode.CURRENT_HIGH, "motor", words, value, limit)
    return None


def _speed(words: str) -> Phrase | None:
    value, limit = _reading(words, "m/s|mps")
    slow = _LOW.search(words) or "<" in words or (value is not None and limit is not None and value < limit)
    if (slow or not _stands(words)) and not re.search(r"\b(?:over ?speed|high|max\w*)\b", words):
        return _against_limit(AlarmCode.UNDERSPEED, "tail", words, value, limit)
    return None


def _eye(words: str) -> Phrase | None:
    conditions = (
        (_CHATTER, AlarmCode.EYE_CHATTER),
        (_BLOCKED, AlarmCode.EYE_BLOCKED),
        (_OVERDUE, AlarmCode.PARCEL_OVERDUE),
        (_TIMEOUT, AlarmCode.EYE_TIMEOUT),
    )
    code = next((code for pattern, code in conditions if pattern.search(words)), None)
    active = _stands(_OVERDUE.sub(" ", words))  # "not triggered" is the trouble itself
    if code is None and (active or not _EYE.search(words)):
        return None
    seconds = _DURATION.search(words)
    unit_s = 0.001 if seconds and seconds[2] == "ms" else 60 if seconds and seconds[2].startswith("min") else 1
    value = float(seconds[1]) * unit_s if seconds else None
    return Phrase(code or AlarmCode.EYE_TIMEOUT, _which_eye(words), value, None, active)


def _which_eye(words: str) -> str:
    named = [(match.start(), place) for place, pattern in _PLACES.items() if (match := pattern.search(words))]
    if named:
        return min(named)[1]
    number = _EYE_NUMBER.search(words)
    return f"{UNNAMED_EYE} {int(number[1])}" if number else UNNAMED_EYE


def _estop(words: str) -> Phrase | None:
    if _ROUTINE.search(words) and not _PRESSED.search(words):
        return None
    return Phrase(
        AlarmCode.ESTOP_MISMATCH if _MISMATCH.search(words) else AlarmCode.ESTOP, "estop", active=_stands(words)
    )


def _thermal(words: str) -> Phrase:
    return Phrase(AlarmCode.THERMAL_TRIP, "motor", active=_stands(words))


def _stall(words: str) -> Phrase:
    return Phrase(AlarmCode.OVERCURRENT_TRIP, "motor", active=_stands(words))


def _start(words: str) -> Phrase | None:
    is_ours = re.search(r"\b(?:motor|drive|conveyor|belt|line)\b|^(?:start|fail)", words)
    return Phrase(AlarmCode.START_FAILED, "motor", active=_stands(words)) if is_ours else None


def _infeed(words: str) -> Phrase:
    return Phrase(AlarmCode.NO_INFEED, Place.ENTRY, active=_stands(words))


_READERS = (
    (_ESTOP, _estop),
    (_THERMAL, _thermal),
    (_STALLED, _stall),
    (_START_FAILED, _start),
    (_NO_INFEED, _infeed),
    (_AMPS, _current),
    (_UNDERSPEED, _speed),
    (_BELT_SPEED, _speed),
    (_EYE, _eye),
    (_any(rf"{_PARCEL} (?:is )?(?:overdue|(?:did not|never|failed to) arrive\w*)"), _eye),
)
