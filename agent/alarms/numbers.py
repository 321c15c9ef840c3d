"""The reading and the limit that an alarm quotes, in `normalised` words."""

import re

AMPS, MPS = r"a|amps?|amperes?", "m/s|mps"
_NUMBER = r"(?<![\w.:])(\d{1,6}(?:\.\d+)?)(?![\d:]|\.\d)"
_LIMIT_WORD = (
    r"limit|lim|threshold|thresh|set ?point|sp|max\w*|min|minimum|trip (?:level|point|at)|rat(?:ed|ing)"
    r"|allowed|permitted"
)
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
_OTHER_UNIT = re.compile(r"%|(?:m?s|secs?|seconds?|mins?|minutes?|h|hours?|k?v|k?w|hz|ma|times|x)\b")
_DURATION = re.compile(rf"{_NUMBER} ?(ms|s|secs?|seconds?|mins?|minutes?)\b")


def value_and_limit(words: str, unit: str) -> tuple[float | None, float | None]:
    """The reading and its limit, from among the numbers that carry `unit` or no unit at all."""
    values: list[float] = []
    bare: list[float] = []  # readings with no unit
    limits: list[float] = []
    usual: list[float] = []
    for match in re.finditer(rf"{_NUMBER} ?(?:({unit})\b)?", words):
        before, after, has_unit = words[: match.start()], words[match.end() :], bool(match[2])
        if _BEFORE_ASIDE.search(before) or (not has_unit and _is_something_else(before, match[1], after)):
            continue
        if _BEFORE_USUAL.search(before):
            usual.append(float(match[1]))
        elif _is_a_limit(before, after, follows_a_reading=bool(values or bare)):
            limits.append(float(match[1]))
        elif has_unit:
            values.append(float(match[1]))
        else:
            bare.append(float(match[1]))
    values += reversed(bare)  # of numbers with no unit, the earlier are the likelier to be tags
    if not values and (percent := _PERCENT_OF_LIMIT.search(words)):
        return float(percent[1]), 100.0
    limits += usual[-1:]  # where no limit is given, the top of what is usual stands for one
    return (values[0] if values else None), (limits[0] if limits else None)


def _is_something_else(before: str, number: str, after: str) -> bool:
    """Whether a number is in some other unit, or is part of a tag such as "motor 3"."""
    if _OTHER_UNIT.match(after):
        return True
    follows_a_name = not before or (_BEFORE_TAG.search(before) and not _BEFORE_READING.search(before))
    return bool(follows_a_name) and "." not in number


def _is_a_limit(before: str, after: str, *, follows_a_reading: bool) -> bool:
    if re.match(r" ?(?:[/<>]|vs)", after):  # the left of a comparison is the reading
        return False
    if _AFTER_LIMIT.match(after):
        return True
    lead = _BEFORE_LIMIT.search(before)
    return lead is not None and (follows_a_reading or not lead[0].startswith("of"))


def seconds_in(words: str) -> float | None:
    """The first length of time that the words give, in seconds."""
    found = _DURATION.search(words)
    if found is None:
        return None
    if found[2] == "ms":
        return float(found[1]) / 1_000
    return float(found[1]) * (60 if found[2].startswith("min") else 1)
