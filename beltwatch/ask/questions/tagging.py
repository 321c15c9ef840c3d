"""From the words of a question to what each of them means."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from agent.words import Vocabulary
from beltwatch.ask.happenings import HistoryFacts, Record
from beltwatch.ask.periods import MONTH, NUMBER, UNIT, WEEKDAYS, as_number, period_at, unit_s
from beltwatch.ask.words import plain
from sim.events import Place

Meanings = Mapping[str, str]
Slots = tuple[tuple[str, str], ...]  # meanings in a form that can be a key

MIN_MENDED_LETTERS = 5
MENDED_FROM = 0.85  # of likeness; and only to the words below, which a slip seldom turns into another real word
MENDED_TO = """
    alarms alarm incidents incident advisory advisories approve approved rejected acknowledged downtime yesterday
    stoppage stoppages conveyor summary supply voltage overload bearing current emergency average longest minutes
    priority sensor jammed repaired restarted diagnosis evidence happened morning afternoon stopped
"""
REAL_WORDS = "overlord|wearing|hearing|overlap|overhead|bearings|minute|overage|advisor|supple|topped|stepped|repaid"
TAG = re.compile(r"\b[A-Za-z]{1,5}-?\d{2,}[A-Za-z]?\b")
QUANTITY = re.compile(
    rf"(?:(?P<above>over|above|(?:more|longer|higher|greater) than|exceed\w*|past)"
    rf"|(?:drop\w* |fall\w* |fell |dip\w* )?(?:under|below|(?:less|shorter|lower) than))"
    rf" (?P<number>{NUMBER}) ?(?P<unit>{UNIT}|amps?|a|m s|mps)\b"
)
OFTENER = re.compile(rf"(?:(?P<more>more)|fewer|less) than (?P<number>{NUMBER})\b")
NUMBERED = re.compile(r"(?P<noun>incident|advisory) (?:number |no )?(?P<number>\d{1,9}|one|two|three|four|five)\b")
SEVERAL = re.compile(r"(?P<pick>last|latest|first|longest) (?P<number>\d\d?|two|three|four|five|six|ten|few)\b")


@dataclass(frozen=True, slots=True)
class TaggedWord:
    text: str  # one word or several
    means: Meanings = field(default_factory=dict)  # a bare mark has the value ""

    def __contains__(self, slot: str) -> bool:
        return slot in self.means


class Tagger:
    """Knows the vocabulary, and the names that one history adds to it."""

    def __init__(self, history: HistoryFacts) -> None:
        self._history = history
        alarm_texts = {
            f"{each.title} {each.words}" if history.conveyors else each.title for each in history.happenings("alarms")
        }
        self._alarm_words = {word for text in alarm_texts for word in re.findall(r"[^\W\d]{2,}", text.casefold())}
        names = defaultdict(list)
        for phrase, means in self._names(alarm_texts):
            names[tuple(means.items())].append(phrase)
        self._vocabularies = Vocabulary(names), _vocabulary()

    def tag(self, words: str) -> list[TaggedWord]:
        """`words` are plain, with no commas."""
        for pattern, joined in _table()["joined"].items():
            words = re.sub(pattern, joined, words)
        found = list(self._words(words))
        mended = " ".join(_mended(each.text) if "unknown" in each else each.text for each in found)
        return found if mended == words else list(self._words(mended))

    def _words(self, words: str) -> Iterator[TaggedWord]:
        at = 0
        while at < len(words):
            end, means = max(self._readings(words, at), key=lambda each: each[0], default=(at, {}))
            if end == at:
                end = words.index(" ", at) if " " in words[at:] else len(words)
                means = {"search" if words[at:end] in self._alarm_words else "unknown": words[at:end]}
            text = words[at:end]
            place = next((each for each in Place if "cause" in means and each in text.split()), None)
            yield TaggedWord(text, {**means, "part": place} if place else means)
            at = end + 1

    def _readings(self, words: str, at: int) -> Iterator[tuple[int, Meanings]]:
        if end := period_at(words, at):
            yield end, {"period": words[at:end]}
        if found := QUANTITY.match(words, at):
            number, unit, side = as_number(found["number"]), found["unit"], "above" if found["above"] else "below"
            signal = "current" if unit in ("a", "amp", "amps") else "speed" if unit in ("m s", "mps") else None
            bound = {side: str(number), "what": signal} if signal else {side: str(number * unit_s(unit) / 60)}
            yield found.end(), bound
        if found := OFTENER.match(words, at):
            yield found.end(), {"more" if found["more"] else "fewer": "", "than_count": _whole_number(found)}
        if found := NUMBERED.match(words, at):
            what = "incidents" if found["noun"] == "incident" else "decisions"
            yield found.end(), {"what": what, "number": _whole_number(found)}
        if found := SEVERAL.match(words, at):
            yield found.end(), {"pick": found["pick"].replace("latest", "last"), "limit_to": _whole_number(found)}
        for vocabulary in self._vocabularies:
            end, meanings = vocabulary.longest_at(words, at)
            if meanings:
                yield end, dict(meanings[0])

    def _names(self, alarm_texts: set[str]) -> Iterator[tuple[str, Meanings]]:
        history, catalogue = self._history, self._history.catalogue
        for key, cause in catalogue.causes.items():
            for phrase in (*cause.words, re.escape(plain(cause.label)).replace(r"\ ", " ") + "s?"):
                yield phrase, {"cause": key}
        for key in catalogue.field_checks:
            stems = (re.escape(each.removesuffix("s")) + r"\w*" for each in key.split("_"))
            yield " (?:the )?".join(stems), {"act": "check", "check": key}
        for name in history.conveyors:
            number = re.search(r"\d{2,}$", name)
            is_alone = number and sum(each.endswith(number[0]) for each in history.conveyors) == 1
            yield _spelt(name) + (f"|{number[0]}" if number and is_alone else ""), {"conveyor": name}
        yield _spelt(history.name), {}
        records: Sequence[Record] = ("alarms", "actions", "decisions")
        for name in sorted({each.by for record in records for each in history.happenings(record)} - {""}):
            first = plain(name).partition(" ")[0]
            if first and not _is_ordinary(first):
                yield f"{_spelt(name)}s?|{re.escape(first)}s?", {"person": name}
        for tag in sorted({tag for text in alarm_texts for tag in TAG.findall(text)}):
            yield _spelt(tag), {"search": tag}


def _whole_number(found: re.Match[str]) -> str:
    return f"{as_number(found['number']):.0f}"


def _spelt(name: str) -> str:
    """A pattern for a name, however it is spaced."""
    return " ?".join(map(re.escape, re.findall(r"[a-z]+|\d+", plain(name)))) or "(?!)"


def _is_ordinary(word: str) -> bool:
    """Someone called "operator" or "May" must not take that word from everyone's questions."""
    is_a_date = re.fullmatch("|".join([MONTH, *WEEKDAYS]), word)
    return bool(is_a_date) or _vocabulary().longest_at(word)[0] == len(word)


def _mended(word: str) -> str:
    if len(word) < MIN_MENDED_LETTERS or re.fullmatch(REAL_WORDS, word):
        return word
    known = MENDED_TO.split()
    swapped = (each for each in known if sorted(each) == sorted(word) and each[0] == word[0])
    return next(swapped, None) or next(iter(get_close_matches(word, known, 1, MENDED_FROM)), word)


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))


@cache
def _vocabulary() -> Vocabulary[Slots]:
    phrases = {}
    for key, listed in _table()["meanings"].items():
        slots = tuple(slot.partition(":")[::2] for slot in key.split())
        phrases[slots] = [phrase.strip() for phrase in re.split(r"[;\n]", listed)]
    return Vocabulary(phrases)


class Clause:
    """The words of one question, looked up by slot."""

    def __init__(self, words: Sequence[TaggedWord]) -> None:
        self.words = words

    def __contains__(self, slot: str) -> bool:
        return any(slot in each for each in self.words)

    def any(self, *slots: str) -> bool:
        return any(each in self for each in slots)

    def all(self, slot: str) -> list[str]:
        """Each value once, in the order said."""
        return list(dict.fromkeys(each.means[slot] for each in self.words if slot in each))

    def one(self, slot: str) -> str:
        return next(iter(self.all(slot)), "")

    def said(self, *slots: str) -> list[str]:
        return [each.text for each in self.words if any(slot in each for slot in slots)]

    @property
    def text(self) -> str:
        return " ".join(each.text for each in self.words)

    @property
    def asks_yes_or_no(self) -> bool:
        opening = r"(?:(?:and|so|ok|okay|hi|hey|please|sorry|also|just|quick question|short answer|briefly) )*"
        polite = (
            r"(?:(?:can|could|would|will) you|(?:can|could|may) (?:i|we) (?:have|get|see|ask)|do you (?:know|remember))"
        )
        verb = r"is|are|was|were|has|have|had|did|do|does|any\w*|ever|could|can|might|should|must|may|am"
        if self.any("opens", "asks", "lists") and not re.match(rf"{opening}(?!{polite})(?:{verb})\b", self.text):
            return False
        asks = (
            rf"^{opening}(?!{polite})(?:{verb})\b|\b(?:yes or no|whether|(?:me|know|check) if|ever|confirm)\b|\bnot"
            r" (?:there|it|we)$"
        )
        return "asks" not in self and re.search(asks, self.text) is not None
