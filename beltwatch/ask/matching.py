"""Matching typed text to the list of questions.

There is no grammar. A message is read as some blanks and a set of terms, and a question fits if it has a place for
every one of them. A word that is in no table has a place nowhere, so it is never passed over in silence.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from math import inf, log
from typing import NamedTuple

from agent.words import Vocabulary, fold, whole_words
from beltwatch.ask.history import History
from beltwatch.ask.periods import DAYS_BACK, HOURS_OF, PERIOD, WEEKDAY
from beltwatch.ask.questions import GROUPINGS, Blanks, Filled, Question, listed_questions
from beltwatch.ask.words import plain, stem, stems, tables

ANYWHERE = {"is", "was", "what", "any", "it", "us", "ever", "ongoing", "on", "total", "PAIR"}  # in any question
OF_ALARMS = {"ALARM", "eye", "chatter", "blocked", "estop", "trip"}  # they fill the alarm blank, where there is one
SLIP_FROM = 0.82  # how alike a misspelt word must be to a known one


class Word(NamedTuple):
    text: str
    terms: frozenset[str]  # "?" for a word that is in no table, and "ALARM" for one that only an alarm has


class Message:
    """A typed message, as the blanks that it fills and the terms of its other words."""

    def __init__(self, text: str, history: History) -> None:
        self._text, self._history, self._questions = text, history, listed_questions(history.is_a_plant)
        self._read(text)
        known = [*_known_words(), *" ".join(cause.label for cause in history.catalogue.causes.values()).split()]
        for word in self.unknown[:10]:
            if len(word) > 4 and (close := get_close_matches(word, known, 1, SLIP_FROM)) and close[0][0] == word[0]:
                text = re.sub(rf"(?i)\b{re.escape(word)}\b", close[0], text)
        if text != self._text:
            self._read(text)

    def best_fit(self) -> Filled | None:
        """The question that fits all of the message, if one fits it more closely than any other."""
        fits = list(filter(None, map(self._fit, self._questions)))
        best = [filled for closeness, filled in fits if closeness == max(closeness for closeness, _ in fits)]
        return best[0] if len(best) == 1 else None

    def nearest(self) -> list[Filled]:
        """The questions that have most in common with the message, filled in from it. Rare terms count for more."""
        asked = Counter(term for q in self._questions for term in set(re.findall(r"\w+", " ".join(q.fits + q.near))))
        weight = Counter({term: log(len(self._questions) / count) for term, count in asked.items()})
        weight.subtract({term: weight[term] / 2 for term in asked if term.isupper()})  # many questions take a blank
        scored = []
        for question in self._questions:
            blanks, terms = self._offered_to(question)
            scores = []
            for needs in map(_needs, [*question.fits, *question.near]):
                met = sum(max(weight[term] for term in need & terms) for need in needs if need & terms - ANYWHERE)
                unmet = sum(min(weight[term] for term in need) for need in needs if not need & terms)
                scores.append(met - 0.7 * unmet - 0.5 * sum(weight[term] for term in terms - _allowed(question, needs)))
            fit, alarm = self._fit(question), self._in_one_alarm(question, terms & OF_ALARMS)
            if question.needs in ("", *blanks) and (fit or max(scores) > 0):
                scored.append((fit is not None, max(scores), fit[1] if fit else Filled(question, blanks | alarm)))
        return [filled for _, _, filled in sorted(scored, key=lambda entry: entry[:2], reverse=True)]

    def _fit(self, question: Question) -> tuple[float, Filled] | None:
        """How closely a question fits all of the message: by its very words, or else by how many terms it asks for."""
        blanks, terms = self._offered_to(question)
        if question.needs not in ("", *blanks) or sum(len(values) - 1 for values in blanks.values()) > 1:
            return None
        whole = Filled(question, blanks | self._in_one_alarm(question, terms & OF_ALARMS))
        fits = [(inf, whole)] if fold(whole.text) == fold(self._text) else []
        for needs in map(_needs, question.fits):
            if "?" in terms or not all(need & terms for need in needs):
                continue
            others = terms - _allowed(question, needs) - OF_ALARMS
            spare = others | terms & OF_ALARMS if "alarm" in question.blanks else terms - _allowed(question, needs)
            may_be_an_alarm = spare <= self.terms and (not others or terms & {"alarm", "ALARM"})
            alarm = self._in_one_alarm(question, spare) if may_be_an_alarm else {}
            if alarm or not spare:
                fits.append((len(needs) - len(others) / 2, Filled(question, blanks | alarm)))
        return max(fits, key=lambda fit: fit[0], default=None)

    def _offered_to(self, question: Question) -> tuple[Blanks, set[str]]:
        """The blanks of a question that the message fills, and its terms. A filled blank is a term too, in capitals."""
        taken = question.blanks.split()
        blanks = {name: values for name, values in self.blanks.items() if name in taken}
        is_by_part = "grouping" in taken and self.terms & {"where", "eye"} and self.terms.isdisjoint(GROUPINGS)
        terms = self.terms - {"eye"} | {"part"} if is_by_part and not self._history.is_a_plant else self.terms
        for name, choices in (("kind", question.kinds), ("grouping", GROUPINGS), ("signal", ("current", "speed"))):
            if name in taken and (chosen := [choice for choice in choices if choice in terms]):
                blanks[name] = chosen
        terms = terms - {"part"} | {name.upper() for name in (*self.blanks, *blanks)}
        is_a_pair = any(len(values) > 1 for values in blanks.values())
        return blanks, terms - {"compare"} | {"PAIR"} if is_a_pair else terms

    def _in_one_alarm(self, question: Question, terms: set[str]) -> Blanks:
        """The words with these terms as the alarm blank, if one alarm holds each of them or its term."""
        words = [word for word in self._words if word.terms & terms and "alarm" in question.blanks]
        names = [(word.text, " ".join(sorted(word.terms - {"alarm", "ALARM"}))) for word in words]
        for alarm in self._history.alarm_words if words else ():
            found = [next((name for name in pair if stems(name) and stems(name) <= alarm), "") for pair in names]
            if all(found) and not "".join(found).isdigit():
                return {"alarm": [" ".join(found)]}
        return {}

    def _read(self, text: str) -> None:
        self.blanks: Blanks = {}
        for name, pattern in self._conveyor_patterns():
            text = re.sub(pattern, self._filling("conveyor", name), text)
        text = " ".join(fold(text).split())
        for pattern, replacement in tables("terms")["rewrites"].items():
            text = re.sub(pattern, replacement, text)
        text = plain(PERIOD.sub(self._filling("period"), text))
        for person in filter(plain, self._history.people):
            text = re.sub(rf"\b(by )?{plain(person)}\b", self._filling("person", person), text)
        text = re.sub(r"(?<=incident )[1-9]\d{0,8}\b", self._filling("number"), text)
        for key, cause in sorted(self._history.catalogue.causes.items(), key=lambda item: -len(item[1].label)):
            names = [*tables("terms")["causes"].get(key, ()), plain(cause.label) or cause.spoken, cause.spoken]
            pattern = rf"{whole_words(names)}( (photo ?)?(eyes?|sensors?|lens)\b)?"
            alarm = re.search(rf"{pattern}(?= alarm)", text)  # a "jam alarm" is one that says so, if any does
            if not (alarm and any(stems(alarm[0]) <= words for words in self._history.alarm_words)):
                text = re.sub(pattern, self._filling("cause", cause.label), text)
        words = list(self._phrases(text.split()))
        if parts := [part for part in ("entry", "middle", "exit") if any(part in word.terms for word in words)]:
            self.blanks["part"] = parts
        self._words = [word for word in words if not parts or word.terms.isdisjoint([*parts, "eye"])]
        self.terms = {term for word in self._words for term in word.terms}
        self.unknown = list(dict.fromkeys(word.text for word in words if "?" in word.terms))

    def _filling(self, blank: str, value: str = "") -> Callable[[re.Match[str]], str]:
        """A replacement that takes a match out of the text, and fills a blank with `value` or else the match."""

        def take(found: re.Match[str]) -> str:
            self.blanks[blank] = list(dict.fromkeys([*self.blanks.get(blank, []), value or found[0]]))
            return " "

        return take

    def _conveyor_patterns(self) -> Iterator[tuple[str, str]]:
        """How each conveyor may be typed, the longest name first. Last, with no name, come names like theirs."""
        conveyors = self._history.conveyors
        for name in sorted(conveyors or [self._history.name], key=len, reverse=True):
            loosely = r"[\W_]?".join(re.findall(r"[^\W\d_]+|\d+", name))
            forms = whole_words([re.escape(name), loosely or re.escape(name)])
            yield name, rf"(?<=\s){forms}" if name.isalpha() and len(name) <= 2 else f"(?i){forms}"  # "A" is not "a"
        for prefix in {found[1] for name in conveyors if (found := re.fullmatch(r"([A-Za-z]{2,})\W?\d+", name))}:
            yield "", rf"(?i)\b{prefix}[-_ ]?\d+\b"

    def _phrases(self, texts: Sequence[str]) -> Iterator[Word]:
        """The longest phrases that the terms know, one after another, and the words between them."""
        stemmed, at = list(map(stem, texts)), 0
        while at < len(texts):
            rest = " ".join(stemmed[at:])
            end, names = _vocabulary().longest_at(rest)
            count = len(rest[:end].split()) or 1
            other = "ALARM" if any(stemmed[at] in alarm for alarm in self._history.alarm_words) else "?"
            yield Word(" ".join(texts[at : at + count]), frozenset(names[0].split() if names else [other]))
            at += count


def _needs(fit: str) -> list[set[str]]:
    return [set(need.split("|")) for need in fit.split()]


def _allowed(question: Question, needs: Sequence[set[str]]) -> set[str]:
    """The terms that have a place in one of a question's fits."""
    return ANYWHERE.union(question.also.split(), question.kinds, question.blanks.upper().split(), *needs)


@cache
def _vocabulary() -> Vocabulary[str]:
    table = {terms: phrases.split(",") for terms, phrases in tables("terms")["terms"].items()}
    return Vocabulary({terms: [" ".join(map(stem, one.split())) for one in table[terms]] for terms in table})


@cache
def _known_words() -> list[str]:
    """The words that a slip may be mended to. One that means nothing is not among them, so a guess drops no word."""
    phrases = [phrases for terms, phrases in tables("terms")["terms"].items() if terms]
    return sorted(set(re.findall(r"\w+", " ".join([*phrases, *DAYS_BACK, *HOURS_OF, WEEKDAY]))))
