"""Tagging the words of a question with what each of them means. vocabulary.toml holds the table."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from agent.words import Vocabulary, normalise
from agent.words.messages import slips
from beltwatch.ask.history import History
from beltwatch.ask.periods import NUMBER, UNIT, WEEKDAYS, as_number, period_at, unit_s
from beltwatch.ask.words import plain
from beltwatch.inputs.times import ENGLISH_MONTH
from sim.events import Place

Meanings = Mapping[str, str]
Slots = tuple[tuple[str, str], ...]  # meanings in a form that can be a key

# A slip in these words is mended, unless it makes one of the real words below.
MENDED_TO = """
    alarms alarm incidents incident advisory advisories approve approved rejected acknowledged downtime yesterday
    stoppage stoppages conveyor summary supply voltage overload bearing current emergency average longest minutes
    priority sensor jammed repaired restarted diagnosis evidence happened morning afternoon stopped
"""
REAL_WORDS = "overlord wearing hearing overlap overhead bearings minute overage advisor supple topped stepped repaid"
TAG = re.compile(r"\b[A-Za-z]{1,5}-?\d{2,}[A-Za-z]?\b")
QUANTITY = re.compile(
    rf"(?:(?P<above>over|above|(?:more|longer|higher|greater) than|exceed\w*|past)"
    rf"|(?:drop\w* |fall\w* |fell |dip\w* )?(?:under|below|(?:less|shorter|lower) than))"
    rf" (?P<number>{NUMBER}) ?(?P<unit>{UNIT}|amps?|a|m s|mps)\b"
)
MORE_TIMES = re.compile(rf"(?:(?P<more>more)|fewer|less) than (?P<number>{NUMBER})\b")
NUMBERED = re.compile(r"(?P<noun>incident|advisory) (?:number |no )?(?P<number>\d{1,9}|one|two|three|four|five)\b")
SEVERAL = re.compile(r"(?P<pick>last|latest|first|longest) (?P<number>\d\d?|two|three|four|five|six|ten|few)\b")
SIGNAL_OF_UNIT = {"a": "current", "amp": "current", "amps": "current", "m s": "speed", "mps": "speed"}
OPENS_YES_OR_NO = (
    r"(?:(?:and|so|ok|okay|hi|hey|please|sorry|also|just|quick question|short answer|briefly) )*"
    r"(?!(?:can|could|would|will) you|(?:can|could|may) (?:i|we) (?:have|get|see|ask)|do you (?:know|remember))"
    r"(?:is|are|was|were|has|have|had|did|do|does|any\w*|ever|could|can|might|should|must|may|am)\b"
)
WANTS_YES_OR_NO = r"\b(?:yes or no|whether|(?:me|know|check) if|ever|confirm)\b|\bnot (?:there|it|we)$"


@dataclass(frozen=True, slots=True)
class TaggedWord:
    """A word or phrase of a question, with the slots that it fills."""

    text: str
    means: Meanings = field(default_factory=dict)  # a bare mark has the value ""

    def __contains__(self, slot: str) -> bool:
        return slot in self.means


class Tagger:
    """Tags a question's words, from the vocabulary and from the names that one history adds to it."""

    def __init__(self, history: History) -> None:
        self._history = history
        alarm_texts = {alarm.title for alarm in history.alarms}
        if history.is_a_plant:
            alarm_texts |= {alarm.words for alarm in history.alarms}
        self._alarm_words = {word for text in alarm_texts for word in re.findall(r"[^\W\d]{2,}", text.casefold())}
        names = defaultdict(list)
        for phrase, means in self._names(alarm_texts):
            names[tuple(means.items())].append(phrase)
        self._vocabularies = Vocabulary(names), _vocabulary()

    def tag(self, words: str) -> "Clause":
        """Tag plain words that have no commas. An unknown word is tried once more with its spelling mended."""
        words = normalise(words, list(_table()["joined"].items()))
        tagged = list(self._tagged(words))
        mended = " ".join(_mended(word.text) if "unknown" in word else word.text for word in tagged)
        return Clause(tagged if mended == words else list(self._tagged(mended)))

    def _tagged(self, words: str) -> Iterator[TaggedWord]:
        start = 0
        while start < len(words):
            end, means = max(self._readings(words, start), key=itemgetter(0), default=(start, {}))
            if end == start:
                word = words[start:].partition(" ")[0]
                end, means = start + len(word), {"search" if word in self._alarm_words else "unknown": word}
            text = words[start:end]
            places = [place for place in Place if place in text.split()]
            if "cause" in means and places:
                means = {**means, "part": places[0]}
            yield TaggedWord(text, means)
            start = end + 1

    def _readings(self, words: str, start: int) -> Iterator[tuple[int, Meanings]]:
        """Each way to read the words that begin at `start`: where it ends, and what it means."""
        if end := period_at(words, start):
            yield end, {"period": words[start:end]}
        if found := QUANTITY.match(words, start):
            yield found.end(), _bound(found)
        if found := MORE_TIMES.match(words, start):
            yield found.end(), {"more" if found["more"] else "fewer": "", "than_count": _whole_number(found)}
        if found := NUMBERED.match(words, start):
            what = "incidents" if found["noun"] == "incident" else "decisions"
            yield found.end(), {"what": what, "number": _whole_number(found)}
        if found := SEVERAL.match(words, start):
            yield found.end(), {"pick": found["pick"].replace("latest", "last"), "limit_to": _whole_number(found)}
        for vocabulary in self._vocabularies:
            end, meanings = vocabulary.longest_at(words, start)
            if meanings:
                yield end, dict(meanings[0])

    def _names(self, alarm_texts: set[str]) -> Iterator[tuple[str, Meanings]]:
        """A phrase and its meaning for each cause, field check, conveyor, person and tag of this history."""
        history, catalogue = self._history, self._history.catalogue
        for key, cause in catalogue.causes.items():
            for phrase in (*cause.words, re.escape(plain(cause.label)).replace(r"\ ", " ") + "s?"):
                yield phrase, {"cause": key}
        for key in catalogue.field_checks:
            stems = (re.escape(word.removesuffix("s")) + r"\w*" for word in key.split("_"))
            yield " (?:the )?".join(stems), {"act": "check", "check": key}
        for name in history.conveyors:
            yield _however_spaced(name), {"conveyor": name}
            number = re.search(r"\d{2,}$", name)
            if number and sum(other.endswith(number[0]) for other in history.conveyors) == 1:
                yield number[0], {"conveyor": name}
        yield _however_spaced(history.name), {}
        for name in sorted({row.by for row in (*history.alarms, *history.actions, *history.decisions)}):
            first = plain(name).partition(" ")[0]
            if first and not _is_ordinary(first):
                yield f"{_however_spaced(name)}s?|{re.escape(first)}s?", {"person": name}
        for tag in sorted({tag for text in alarm_texts for tag in TAG.findall(text)}):
            yield _however_spaced(tag), {"search": tag}


def _bound(quantity: re.Match[str]) -> Meanings:
    """The meaning of "over 12 A" or "under 5 minutes". A length of time is in minutes."""
    number, unit = as_number(quantity["number"]), quantity["unit"]
    side = "above" if quantity["above"] else "below"
    if unit in SIGNAL_OF_UNIT:
        return {side: str(number), "what": SIGNAL_OF_UNIT[unit]}
    return {side: str(number * unit_s(unit) / 60)}


def _whole_number(found: re.Match[str]) -> str:
    return f"{as_number(found['number']):.0f}"


def _however_spaced(name: str) -> str:
    """A pattern for a name, with or without spaces between its letters and digits."""
    return " ?".join(map(re.escape, re.findall(r"[a-z]+|\d+", plain(name)))) or "(?!)"


def _is_ordinary(word: str) -> bool:
    """Whether a word has a meaning already. Someone called "operator" or "May" must not take it over."""
    is_a_date = re.fullmatch("|".join([ENGLISH_MONTH, *WEEKDAYS]), word)
    return bool(is_a_date) or _vocabulary().longest_at(word)[0] == len(word)


def _mended(word: str) -> str:
    """The common word that an unknown one is a slip for, or else the word itself."""
    return word if word in REAL_WORDS.split() else slips(MENDED_TO).get(word, word)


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
    """The tagged words of one question. A slot is a kind of meaning, such as `period` or `cause`."""

    def __init__(self, words: Sequence[TaggedWord]) -> None:
        self.words = words
        self.text = " ".join(word.text for word in words)

    def __contains__(self, slot: str) -> bool:
        return any(slot in word for word in self.words)

    def any(self, *slots: str) -> bool:
        return any(slot in self for slot in slots)

    def all(self, slot: str) -> list[str]:
        """The values of a slot, each once, in the order said."""
        return list(dict.fromkeys(word.means[slot] for word in self.words if slot in word))

    def one(self, slot: str) -> str:
        """The first value of a slot, or an empty string."""
        return next(iter(self.all(slot)), "")

    def said(self, *slots: str) -> list[str]:
        """The words that fill any of these slots."""
        return [word.text for word in self.words if any(slot in word for slot in slots)]

    def said_for(self, slot: str, values: Container[str]) -> list[str]:
        """The words that give a slot any of these values."""
        return [word.text for word in self.words if slot in word and word.means[slot] in values]

    @property
    def asks_yes_or_no(self) -> bool:
        if "asks" in self:
            return False
        if re.match(OPENS_YES_OR_NO, self.text):
            return True
        return not self.any("opens", "lists") and re.search(WANTS_YES_OR_NO, self.text) is not None
