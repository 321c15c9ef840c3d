"""What the clauses of an alarm say: which terms belong together, and whether that trouble stands or is over."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from agent.alarms.wordings import BREAK, AlarmWord, Meaning, Terms, Wordings

OVER = frozenset({"ended", "well"})
LACKABLE = frozenset({"phase", "voltage", "current", "load", "speed"})  # subjects that can be missing too
OF_A_DRIVE = LACKABLE | {"overloaded", "thermal", "motor", "drive"}
ALARMING = frozenset({"estop", "safety", "overloaded"})  # subjects that are a trouble in themselves
WEAK = frozenset({"sensor", "overloaded", "speed", "voltage", "load"})  # any machine may have these
NEVER_ELSEWHERE = frozenset({"eye", "estop", "safety", "jammed", "belt"})


@dataclass(frozen=True, slots=True)
class Statement:
    terms: Terms = frozenset()
    is_over: bool = False
    has_stranger: bool = False  # it begins with a word that may name some other machine
    has_unknown_words: bool = False

    def is_worrying(self, wordings: Wordings) -> bool:
        """It says something of the conveyor, and not that all is well."""
        is_routine = self.terms & {"motion", "start"} and self.terms.isdisjoint(wordings.troubles)
        return not (self.is_over or is_routine or self.terms.isdisjoint({*wordings.subjects, *wordings.troubles}))

    def meaning(self, wordings: Wordings) -> Meaning | None:
        terms = self.terms | ({"eye"} if "sensor" in self.terms and self.terms.isdisjoint(OF_A_DRIVE) else set())
        if self.has_stranger and (self.terms & {*wordings.subjects, "jammed", "parcel"}) <= WEAK:
            return None
        if terms & {"estop", "safety"}:  # it stops the conveyor, whatever it stands beside
            is_routine = "routine" in terms and terms.isdisjoint(("pressed", "trip", "mismatch")) and not self.is_over
            terms = frozenset() if is_routine else terms - (wordings.others - {"foreign"})
        return wordings.meaning(terms, is_over=self.is_over)


@dataclass(frozen=True, slots=True)
class _Clause:
    terms: Terms
    is_aside: bool
    is_over: bool  # it says that all is well
    is_denied: bool  # it says that its trouble is not there
    has_stranger: bool
    has_unknown_words: bool
    is_of_something: bool  # it names a thing that is no subject of ours, as in "area is clear"


def statements(wordings: Wordings, words: Sequence[AlarmWord]) -> list[Statement]:
    """One for each thing that is spoken of: "E-stop reset, motor current high" has two."""
    found = [Statement()]
    for clause in (_read(wordings, each, is_aside) for each, is_aside in _clauses(words)):
        last = found[-1]
        if _begins_another(wordings, last, clause):
            found.append(_joined(wordings, Statement(), clause))
        elif not (clause.is_aside and _is_plain(last.meaning(wordings), last, clause)):
            found[-1] = _joined(wordings, last, clause)
    return found


def _is_plain(meaning: Meaning | None, statement: Statement, aside: _Clause) -> bool:
    """It needs no aside to say what it is. Whatever is found at an eye is that eye's alarm."""
    is_at_an_eye = "eye" in aside.terms and statement.terms.isdisjoint({*OF_A_DRIVE, *ALARMING, "eye"})
    return meaning is not None and not is_at_an_eye and (statement.is_over or not meaning.is_vague)


def _begins_another(wordings: Wordings, last: Statement, clause: _Clause) -> bool:
    new, meaning = (clause.terms - last.terms) & {*wordings.subjects, *wordings.others}, last.meaning(wordings)
    if clause.is_aside or meaning is None:
        # "Belt in two, motor OK" is no word that the belt is well.
        return (
            not clause.is_aside
            and clause.is_over
            and bool(new)
            and not last.terms.isdisjoint(wordings.subjects)
            and last.has_unknown_words
        )
    if not new:
        return clause.is_of_something and (clause.is_over or clause.is_denied)
    has_trouble = not clause.terms.isdisjoint({*wordings.troubles, *ALARMING})
    if new <= wordings.others and not (has_trouble or clause.is_over):  # "Motor overload - fan 2"
        return not last.terms.isdisjoint(NEVER_ELSEWHERE)
    tells_which = meaning.is_vague and not meaning.is_an_end and has_trouble and new <= {*OF_A_DRIVE, *wordings.others}
    return not tells_which  # "Drive fault: undervoltage"


def _joined(wordings: Wordings, last: Statement, clause: _Clause) -> Statement:
    has_trouble = not last.terms.isdisjoint({*wordings.troubles, "overloaded"})
    if clause.is_denied and (clause.is_aside or (has_trouble and not _denies(wordings, clause, last))):
        return last  # "Motor current high, no trip"
    is_over = last.is_over or (not clause.is_aside and (clause.is_over or clause.is_denied))
    is_back = (
        "again" in clause.terms
        and not clause.is_over
        and clause.terms.isdisjoint({"motion", "start", "feed", "arrive"})
    )
    is_first = last.terms.isdisjoint({*wordings.subjects, *wordings.troubles, *wordings.wanted})
    return replace(
        last,
        terms=last.terms | clause.terms,
        is_over=is_over and not (is_back and not clause.is_denied),
        has_stranger=clause.has_stranger if is_first else last.has_stranger,
        has_unknown_words=last.has_unknown_words or clause.has_unknown_words,
    )


def _denies(wordings: Wordings, clause: _Clause, last: Statement) -> bool:
    """The clause denies this very trouble: "Overload: not active", or "Jam check: no jam"."""
    return clause.terms & wordings.troubles <= last.terms and clause.terms & wordings.wanted <= {"arrive"}


def _clauses(words: Sequence[AlarmWord]) -> Iterator[tuple[list[AlarmWord], bool]]:
    """Each with whether it is an aside. A remark is left out, unless the alarm begins with it."""
    clause: list[AlarmWord] = []
    kind, has_begun = frozenset[str](), False
    for at, word in enumerate((*words, AlarmWord(BREAK, frozenset()))):
        terms = frozenset({"remark"}) if not clause and _is_an_order(words[at : at + 3]) else word.terms
        opens = terms & {"aside", "remark", "joiner"} if has_begun else frozenset()
        if word.text == BREAK or opens:
            if clause and "remark" not in kind:
                yield clause, "aside" in kind
            clause, kind = [], opens | (kind & {"remark"} if opens else frozenset())
        else:
            clause.append(word)
            has_begun |= bool(word.terms - {"filler", "neutral", "remark"})


def _is_an_order(words: Sequence[AlarmWord]) -> bool:
    """After an alarm, "reset drive" says what to do, but "reset by operator" and "reset at 8:05" are news."""
    texts = [each.text for each in words]
    following = texts[1] if len(texts) > 1 else BREAK
    is_news = _has(words[1:2], {*OVER, "joiner"}) or following in (BREAK, "by", "after", "done", "complete")
    return texts[:1] in (["reset"], ["clear"]) and not is_news and not any(each[0].isdigit() for each in texts)


def _read(wordings: Wordings, words: Sequence[AlarmWord], is_aside: bool) -> _Clause:
    terms = frozenset(term for word in words for term in word.terms)
    troubles = {*wordings.troubles, *ALARMING}
    is_over = is_denied = False
    for at, word in enumerate(words):
        before, after = words[:at], words[at + 1 :]
        if word.terms & OVER:
            is_unmet = _has(before[-3:], {"deny", "not_yet"}) and not _has(before[-1:], troubles - ALARMING - {"high"})
            is_unmet |= (
                _has(before[-1:], {"high", "low"}) and word.text == "normal" and before[-1].text not in ("high", "low")
            )
            is_unmet |= _has(after[:1], {"pending", "fault", "lost"}) and "ended" not in word.terms
            is_unmet |= not before and _has(after, {"in_order_to"})
            is_unmet |= _has(after[-1:], {"false"}) or (
                word.text == "closed" and any(each.text == "channel" for each in before[-2:])
            )
            if is_unmet and terms.isdisjoint(wordings.troubles):
                terms |= {"blocked" if word.text.startswith("cl") and terms & {"eye", "sensor"} else "fault"}
            elif not is_unmet:
                is_over |= "ended" in word.terms or not _has(after, wordings.troubles)
        elif "deny" in word.terms and not (_has(after[:3], OVER) or (after and after[0].text.startswith("clear "))):
            if _reports_a_lack(wordings, word, before, after):
                terms |= {"lost"}
            else:
                is_denied = True
        elif "false" in word.terms and not (before and after):
            is_over |= not (_has(before, OVER) or (word.text == "off" and _has(before[-1:], {"neutral"})))
        elif "stopped" in word.terms and _has(after[:1], {"slip", "chatter"}):
            is_denied = True
    first = next((each for each in words if each.terms - {"filler", "neutral"} or _is_strange(each)), None)
    named = takewhile(lambda each: each.terms.isdisjoint({*OVER, "deny"}), words)
    is_of_something = any("neutral" in each.terms or _is_strange(each) for each in named)
    return _Clause(
        terms,
        is_aside,
        is_over,
        is_denied,
        first is not None and not first.terms,
        any(map(_is_strange, words)),
        is_of_something,
    )


def _reports_a_lack(
    wordings: Wordings, denial: AlarmWord, before: Sequence[AlarmWord], after: Sequence[AlarmWord]
) -> bool:
    """A denial belongs to the first word after it that can be missing, or can be wrong."""
    troubles, wanted = {*wordings.troubles, *ALARMING, "thermal"}, {*wordings.wanted, *LACKABLE}
    if denial.terms & wanted:
        return True
    at, denied = next(((n, each) for n, each in enumerate(after) if each.terms & (troubles | wanted)), (0, None))
    if denied is None:
        is_missing = _has(before, wanted) and not _has(before, troubles)  # "phase absent"
        return is_missing or (denial.text != "absent" and any(each.text.isalpha() and not each.terms for each in after))
    if denied.terms.isdisjoint(wanted):
        return False
    if "arrive" in denied.terms:  # "jam not detected", but "parcel not detected"
        is_of_a_parcel = _has(before, {"eye", "sensor", "parcel"}) and not _has(before, {"jammed", "blocked"})
        return is_of_a_parcel or not (denial.text == "none" or _has(before, troubles))
    harmless = set() if denied.terms & LACKABLE else {"timeout", "fault"}  # "no signal timeout" is a timeout
    return not _has(after[at + 1 : at + 2], troubles - harmless) and denied.terms.isdisjoint(troubles)


def _has(words: Sequence[AlarmWord], terms: Collection[str]) -> bool:
    return any(not word.terms.isdisjoint(terms) for word in words)


def _is_strange(word: AlarmWord) -> bool:
    return not word.terms and word.text.isalpha() and len(word.text) > 3
