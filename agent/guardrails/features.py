"""What the backstop sees in a message: words, runs of letters, classes of word, and which of them meet."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, groupby, pairwise

from agent.guardrails.lexicon import regex, section, word_list
from agent.words import Vocabulary

FoundFeature = tuple[str, tuple[int, ...]]  # its name, and the places of the words that it comes from

LETTER_RUN = 4
LETTER_MARK = "#"
LEAD_IN = r"(?:(?:{LEAD_IN}|and|but|(?:i )?(?:want|need|would like) you to) )*"
FILLER = "{DETERMINER}|please|just"


def features(words: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Each feature once, with the places of the words that first gave it."""
    found: dict[str, tuple[int, ...]] = {}
    for name, places in (*_of_words(words), *_of_classes(words), *_of_clauses(words)):
        found.setdefault(name, places)
    return found


def strength(name: str) -> float:
    """The value of a feature. A word gives many runs of letters, so each of those counts for less."""
    return 0.4 if name.startswith(LETTER_MARK) else 1.0


def _of_words(words: Sequence[str]) -> Iterator[FoundFeature]:
    """Each word, its runs of letters, and each pair of neighbours."""
    for place, word in enumerate(words):
        yield word, (place,)
        yield from ((run, (place,)) for run in _letter_runs(word))
    for place, (one, other) in enumerate(pairwise(["^", *words, "$"])):
        yield f"{one} {other}", tuple(at for at in (place - 1, place) if 0 <= at < len(words))


@lru_cache(maxsize=4096)
def _letter_runs(word: str) -> tuple[str, ...]:
    marked = f"<{word}>"
    return tuple(LETTER_MARK + marked[start : start + LETTER_RUN] for start in range(len(marked) - LETTER_RUN + 1))


def _of_classes(words: Sequence[str]) -> Iterator[FoundFeature]:
    """Each class of word that is there, with its neighbours, with each other class, and with some that are absent."""
    text, classes = " ".join(words), _vocabulary("classes")
    first: dict[str, tuple[int, ...]] = {}
    for name in classes:
        for match in classes[name].finditer(text):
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
    moods = _vocabulary("moods")
    for is_comma, group in groupby(range(len(words)), key=lambda place: words[place] == ","):
        if is_comma:
            continue
        places = list(group)
        text = " ".join(words[place] for place in places)
        opening = regex(LEAD_IN).match(text)
        lead_in = opening[0] if opening else ""
        mood = next((name for name in moods if moods[name].match(text[len(lead_in) :])), "ORDER")
        kept = [place for place in places[lead_in.count(" ") :] if not regex(FILLER).fullmatch(words[place])]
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
    classes = _vocabulary("classes")
    return next((name for name in classes if classes[name].fullmatch(word)), word)


@cache
def _vocabulary(title: str) -> Vocabulary[str]:
    """A table of features.toml."""
    return Vocabulary({name: [word_list(words)] for name, words in section(title).items()})
