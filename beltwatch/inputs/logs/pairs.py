"""Whether rows pair up as in and out, and finding that in the words of an alarm's own text."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from beltwatch.inputs.logs.cells import renamed, unread
from beltwatch.inputs.logs.records import Ints, Labels, Mask
from beltwatch.inputs.logs.vocabulary import Change, change_of, is_a_level

MAX_TEXTS = 50_000
MARK_WORDS = 3
_JOINING = frozenset({"to", "is", "has", "been"})
_EDGES = " \t_-:;,.=|/>[]()<{}"
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Cycles:
    """Rows that stand alarm by alarm and in time. A cycle is the rows up to a return, and that return."""

    number: Ints  # each row's cycle
    opens: Mask
    closed: Mask  # its cycle ends in a return

    @classmethod
    def of(cls, source: Ints, off: Mask) -> "Cycles":
        opens = np.append(True, (source[1:] != source[:-1]) | off[:-1])[: len(off)]
        number = np.cumsum(opens) - 1
        return cls(number, opens, (np.bincount(number, off) > 0)[number])


def pairs_up(source: Ints, off: Mask) -> bool:
    """Of rows in time order, or the reverse: nearly every return follows a like number of other rows of its alarm."""

    def holds(order: Ints) -> bool:
        cycles = Cycles.of(source[order], off[order])
        returns = off[order] & np.append(False, source[order][1:] == source[order][:-1])  # the first may be late
        sizes = np.bincount(cycles.number)[cycles.number[returns]]
        unended = cycles.opens & ~cycles.closed & np.isin(source[order], source[off])
        is_regular = len(sizes) > 1 and np.mean(sizes > 1) >= 0.9 and np.bincount(sizes).max() >= 0.7 * len(sizes)
        return bool(is_regular and 2 * unended.sum() <= len(sizes) and 4 * len(sizes) >= 3 * off.sum())

    rows = np.arange(len(source))
    return any(holds(np.lexsort((way * rows, source))) for way in (1, -1))


@dataclass(frozen=True, slots=True)
class MarkedTexts:
    """Texts such as `Pressure high ON` and `Pressure high OFF`, taken apart."""

    alarm: Labels  # the same for an alarm and its return
    text: Labels  # without a word that only says that it came in
    change: Labels  # the value of a `Change`


def split_marks(texts: Labels) -> MarkedTexts | None:
    """None unless some text is another one's return."""
    if len(texts.names) > MAX_TEXTS:
        return None
    marks = [_marks(name) for name in texts.names]
    comings: defaultdict[str, set[int]] = defaultdict(set)
    for place, (name, found) in enumerate(zip(texts.names, marks, strict=True)):
        for stem in (name, *(stem for stem, _, change in found if change is Change.ON)):
            comings[_key(stem)].add(place)
    rows = [(_key(name), name, Change.ON) for name in texts.names]
    for place, found in enumerate(marks):
        for stem, _, change in found:
            if change is not Change.ON and (coming := comings.get(_key(stem), set()) - {place}):
                rows[place] = _key(stem), stem, change
                for other in (each for each in coming if rows[each][2] is Change.ON):
                    bare = (own for own, mark, _ in marks[other] if _key(own) == _key(stem) and not is_a_level(mark))
                    rows[other] = _key(stem), next(bare, texts.names[other]), Change.ON
                break
    if all(change is not Change.OFF for _, _, change in rows):
        return None
    return MarkedTexts(*(renamed(texts, names) for names in zip(*rows, strict=True)))


def _marks(text: str) -> list[tuple[str, str, Change]]:
    """Each way to take words of state from its end or its start: the rest, those words and what they say."""
    words, found = list(_WORD.finditer(text)), []
    for count in range(1, min(MARK_WORDS, len(words) - 1) + 1):
        last, first = words[-count].start(), words[count - 1].end()
        for stem, mark in ((text[:last], text[last:]), (text[first:], text[:first])):
            change = change_of(mark.strip(_EDGES))
            if change and all(change_of(each) or each.casefold() in _JOINING for each in _WORD.findall(mark)):
                found.append((stem.rstrip(" _-:;,.=|/[(<>").lstrip(" :-]|)>"), mark, change))
    return found


def _key(text: str) -> str:
    return " ".join(_WORD.findall(unread(text).casefold()))
