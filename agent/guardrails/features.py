"""What the backstop sees in a message: words, runs of letters, classes of word, and which of them meet."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, pairwise
from math import hypot

from agent.guardrails.lexicon import section, word_list
from agent.words import Vocabulary

LETTER_RUN = 4
LETTER_MARK = "#"
LETTER_RUN_VALUE = 0.4  # a word gives many runs of letters, so each counts for less than other features


def features(words: Sequence[str]) -> dict[str, float]:
    """Each feature with its value, as a vector of length one."""
    names = [name for word in words for name in of_word(word)]
    names += [f"{one} {other}" for one, other in pairwise(["^", *words, "$"])]
    values = {name: LETTER_RUN_VALUE if name[0] == LETTER_MARK else 1.0 for name in (*names, *_of_classes(words))}
    length = hypot(*values.values())
    return {name: value / length for name, value in values.items()}


@lru_cache(maxsize=4096)
def of_word(word: str) -> tuple[str, ...]:
    """The features that one word gives by itself: the word, and its runs of letters."""
    marked = f"<{word}>"
    return word, *(LETTER_MARK + marked[start : start + LETTER_RUN] for start in range(len(marked) - LETTER_RUN + 1))


def _of_classes(words: Sequence[str]) -> Iterator[str]:
    """Each class of word that is there, with its neighbours, with each other class, and with some that are absent."""
    text, classes = " ".join(words), _classes()
    starts: dict[str, int] = {}
    for name in classes:
        for match in classes[name].finditer(text):
            start = text.count(" ", 0, match.start())
            end = start + match[0].count(" ") + 1
            starts.setdefault(name, start)
            yield from (name, f"^{words[0]}+{name}")
            yield f"{words[start - 1] if start else '^'} {name}"
            yield f"{name} {words[end] if end < len(words) else '$'}"
    yield from (f"{one}+{other}" for one, other in combinations(starts, 2))
    for name, start in starts.items():
        yield from (f"^{name}+{other}" for other in starts if other != name and not start)
        yield from (f"{name}-{absent}" for absent in ("ASK", "STATE", "PAPER") if absent not in starts)


@cache
def _classes() -> Vocabulary[str]:
    return Vocabulary({name: [word_list(words)] for name, words in section("classes").items()})
