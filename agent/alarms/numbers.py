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

_DURATION = re.compile(rf"{_NUMBER} ?(ms|s|secs?|seconds?|mins?|minutes?)\b")


def value_and_limit(words: str, unit: str) -> tuple[float | None, float | None]:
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


def seconds_in(words: str) -> float | None:
    found = _DURATION.search(words)
    return float(found[1]) * (0.001 if found[2] == "ms" else 60 if found[2].startswith("min") else 1) if found else None
