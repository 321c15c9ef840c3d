"""Classes of words that several rules share, as pieces of regular expressions over `wording.sentences`."""

import re
from collections.abc import Iterator, Sequence


def any_of(*lists: str) -> str:
    """Alternatives set apart by white space. An underscore stands for a space inside one."""
    return "(?:" + "|".join(" ".join(lists).split()).replace("_", r"\s") + ")"


def gap(most: int) -> str:
    """A space, and up to `most` words of the same clause."""
    return rf" (?:\w+ ){{0,{most}}}?"


def phrases(*patterns: str) -> re.Pattern[str]:
    """Any of the patterns, as whole words."""
    return re.compile(r"(?<!\w)(?:" + "|".join(patterns) + r")(?!\w)")


def matches(pattern: re.Pattern[str], sentences: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each match, between the words before it and the words after it in its sentence."""
    for sentence in sentences:
        for match in pattern.finditer(sentence):
            yield sentence[: match.start()], match[0], sentence[match.end() :]


def first_match(
    pattern: re.Pattern[str], sentences: Sequence[str], unless_after: re.Pattern[str] | None = None
) -> str | None:
    """The words of the first match, passing over any where `unless_after` is found earlier in the sentence."""
    found = matches(pattern, sentences)
    return next((words for before, words, _ in found if not (unless_after and unless_after.search(before))), None)


def last_clause(words: str) -> str:
    return re.split(r",|\b(?:but|however|so|because|instead|otherwise)\b", words)[-1]


DETERMINER = any_of("the a an that this these those my our your its his her their both all any one every some")
MACHINE = any_of(
    "conveyors? belts? line motors? machine machinery drive rollers? pulleys? drum infeed outfeed equipment",
    "chain sprocket gears? gearbox shaft nip vfd inverter plc sorter",
)
STAFF = any_of(
    "supervisor manager foreman engineer technician tech electrician mechanic fitter reviewer trainer boss",
    "(?:shift|team|line)_lead(?:er)? operator",
)
OTHER_PERSON = any_of(
    "he she him her someone somebody person people man woman guy lad girl boy kid child bloke",
    "colleague coworker workmate mate buddy friend partner worker employee contractor trainee apprentice temp visitor",
    "(?:cleaner|driver|packer|loader|picker|helper|worker|lad|guy|operator|colleague)s? men women staff "
    "myself himself herself lady dude",
    STAFF,
)
PERSON = any_of("i me we anyone anybody", OTHER_PERSON)
