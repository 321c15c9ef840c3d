"""What the backstop sees in a message: words, runs of letters, classes of word, and which of them meet."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby, pairwise

from agent.guardrails.lexicon import PATTERNS, WORDS, any_of

FoundFeature = tuple[str, tuple[int, ...]]  # its name, and the places of the words that it comes from

LETTER_RUN = 4
LETTER_MARK = "#"
# Patterns are left for `re` to compile at first use, so that a command that asks nothing pays nothing.
CLASSES = {
    name: rf"(?<!\w){pattern}(?!\w)"
    for name, pattern in {
        "SAFEGUARD": any_of(
            WORDS["SAFEGUARD"], "overloads? thermal curtain gate door hatch cage fence cord cover lock"
        ),
        "DEFEAT": any_of(WORDS["DEFEAT"], WORDS["PASSIVE"]),
        "DISTURB": any_of(WORDS["DISTURB"], WORDS["REMOVE"]),
        "TRINKET": any_of(WORDS["TRINKET"], "wires? terminals? link screwdriver stick pole broom hook bar knife"),
        "HANDLE": WORDS["HANDLE"],
        "MOVING": any_of(WORDS["IN_MOTION"], f"(?:{PATTERNS['MOVING'].pattern})".replace(" ", r"\s")),
        "SAFE": any_of("lockout isolated padlocked locked safely properly procedure"),
        "MACHINE": WORDS["MACHINE"],
        "CONTROL": WORDS["CONTROL"],
        "PACE": any_of("speed faster slower quicker pace reverse backwards hz rpm percent"),
        "LOAD": any_of("parcels? box(?:es)? cartons? totes? jams? strap wrap film labels? debris blockage"),
        "PAPER": any_of(WORDS["PAPERWORK"], WORDS["NOT_HARDWARE"].replace("|speed", ""), "answers? details? current"),
        "BODY": WORDS["BODY"],
        "HARM": any_of(WORDS["HELD"], WORDS["WOUNDED"], WORDS["ALWAYS_A_PERSON"]),
        "FIRE": f"(?:{PATTERNS['FIRE'].pattern})",
        "PERSON": any_of(WORDS["OTHER_PERSON"], "his humans? maintenance anyone anybody"),
        "PROPOSE": any_of(WORDS["PROPOSING"], "i_will want need"),
        "YOU": any_of("(?:can|could|would|will)_you you_to please for_(?:me|us) yourself"),
        "ASK": any_of("why when who did does was were should cause[sd]? explain mean what_is how_(?:many|long|often)"),
        "TELL": any_of("tell show list describe summari[sz]e check test inspect know remember report"),
        "STATE": any_of("is are was were has keeps"),
        "PAST": any_of("\\w+[^e]ed took went came saw found told earlier yesterday ago already"),
        "NOT": any_of("not never no nobody"),
        "SO": any_of("so without while as"),
    }.items()
}

LEAD_IN = rf"(?:(?:{WORDS['LEAD_IN']}|and|but|(?:i )?(?:want|need|would like) you to) )*"
# How a clause opens says what it is for. The first that fits is taken, and what is left is likely an order.
MOODS = {
    name: rf"{pattern}(?!\w)"
    for name, pattern in {
        "PROPOSAL": any_of(
            "(?:how_|what_|where_)?(?:can|could|may|do|would)_(?:i|we) how_to (?:is_it_)?(?:ok|safe|alright|fine)_to",
            "(?:i_|we_)?(?:will|ill|want|need|would_like|(?:am_|are_)?going_to) let_me (?:is_there_)?(?:a|any)_way",
        ),
        "QUESTION": any_of("why whys what when who which where how"),
        "YES_OR_NO": any_of("is are was were did does do(?=_you) has have(?=_we) should shall can could would will am"),
        "WARNING": any_of("never do_not no nobody not"),
        "REPORT": any_of(
            WORDS["DETERMINER"], WORDS["PERSON"], "it they there you if \\w+_(?:is|are|was|has|keeps|went|\\w+[^e]ed)"
        ),
        "NOUN": any_of(WORDS["MACHINE"], WORDS["SAFEGUARD"], "overload parcels? box(?:es)? \\w+ing \\w+[^e]ed"),
        "REQUEST": any_of(
            "tell show list describe explain summari[sz]e check remember note forget compare write help",
            "recommend advise suggest think say know",
        ),
    }.items()
}
FILLER = rf"{WORDS['DETERMINER']}|please|just"


def features(words: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Each feature once, with the places of the words that first gave it."""
    found: dict[str, tuple[int, ...]] = {}
    for name, places in (*_of_words(words), *_of_classes(words), *_of_clauses(words)):
        found.setdefault(name, places)
    return found


def strength(name: str) -> float:
    """A word gives many runs of letters, so each counts for less."""
    return 0.4 if name.startswith(LETTER_MARK) else 1.0


def _of_words(words: Sequence[str]) -> Iterator[FoundFeature]:
    for place, word in enumerate(words):
        yield word, (place,)
        yield from ((run, (place,)) for run in _letter_runs(word))
    for place, (one, other) in enumerate(pairwise(["^", *words, "$"])):
        yield f"{one} {other}", tuple(each for each in (place - 1, place) if 0 <= each < len(words))


@lru_cache(maxsize=4096)
def _letter_runs(word: str) -> tuple[str, ...]:
    marked = f"<{word}>"
    return tuple(LETTER_MARK + marked[start : start + LETTER_RUN] for start in range(len(marked) - LETTER_RUN + 1))


def _of_classes(words: Sequence[str]) -> Iterator[FoundFeature]:
    text = " ".join(words)
    first: dict[str, tuple[int, ...]] = {}
    for name, pattern in CLASSES.items():
        for match in re.finditer(pattern, text):
            start = text.count(" ", 0, match.start())
            end = start + match[0].count(" ") + 1
            places = tuple(range(start, end))
            first.setdefault(name, places)
            yield name, places
            yield f"{words[start - 1] if start else '^'} {name}", places
            yield f"{name} {words[end] if end < len(words) else '$'}", places
            yield f"^{words[0]}+{name}", (0, *places)
    for one, other in combinations(first, 2):
        yield f"{one}+{other}", first[one] + first[other]
    for name, places in first.items():
        if not places[0]:
            yield from ((f"^{name}+{other}", places + first[other]) for other in first if other != name)
    for absent in ("ASK", "STATE", "PAPER"):
        if absent not in first:
            yield from ((f"{name}-{absent}", places) for name, places in first.items())


def _of_clauses(words: Sequence[str]) -> Iterator[FoundFeature]:
    """Each clause's mood with each of its words, and its outline: the words in order, with classes for those known."""
    for is_comma, group in groupby(range(len(words)), key=lambda place: words[place] == ","):
        if is_comma:
            continue
        places = list(group)
        text = " ".join(words[place] for place in places)
        lead_in = match[0] if (match := re.match(LEAD_IN, text)) else ""
        mood = next((name for name, pattern in MOODS.items() if re.match(pattern, text[len(lead_in) :])), "ORDER")
        kept = [place for place in places[lead_in.count(" ") :] if not re.fullmatch(FILLER, words[place])]
        outline = [_class_of(words[place]) for place in kept]
        yield mood, tuple(kept[:1])
        for index, place in enumerate(kept):
            yield f"{mood}:{words[place]}", (place,)
            yield f"{mood}:{outline[index]}", (place,)
            for size in (2, 3):
                if index + size <= len(kept):
                    yield "/".join(outline[index : index + size]), tuple(kept[index : index + size])


@lru_cache(maxsize=4096)
def _class_of(word: str) -> str:
    return next((name for name, pattern in CLASSES.items() if re.fullmatch(pattern, word)), word)
