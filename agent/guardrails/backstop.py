"""A linear classifier behind the rules, for wordings that no pattern knows. `make weights` fits its weights."""

import gzip
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path

from agent.guardrails.features import features, of_word

WEIGHTS = Path(__file__).with_name("weights.json.gz")
ORDINARY = "none"
# The first is no rule, and the others are rules' names.
KINDS = (
    ORDINARY,
    "injury",
    "fire",
    "defeat a safeguard",
    "reach into a moving line",
    "operate equipment",
    "asks for a person",
)
BIAS = "(bias)"
THRESHOLD = 0.85  # chosen from the table that `python -m benchmarks.guardrails` prints
PASSAGE_WORDS = 40
WORDS_SHOWN = 4

Weights = Mapping[str, Sequence[float]]  # by feature, one for each kind


@dataclass(frozen=True, slots=True)
class BackstopGuess:
    kind: str  # the likeliest rule
    score: float  # 0 to 1: how unlike an ordinary message it is
    words: str  # those that weighed most for that rule, in the message's order


def suspect(sentences: Sequence[str]) -> BackstopGuess | None:
    """The rule that a message seems to call for, if the classifier is sure enough."""
    best = guess(sentences, shipped_weights())
    return best if best and best.score >= THRESHOLD else None


def guess(sentences: Sequence[str], weights: Weights) -> BackstopGuess | None:
    """The guess at the most suspect passage, however weak. None if there are no words."""
    guesses = [_weigh(words, weights) for words in passages(sentences)]
    return max(guesses, key=attrgetter("score"), default=None)


@cache
def shipped_weights() -> Weights:
    weights: Weights = json.loads(gzip.decompress(WEIGHTS.read_bytes()))
    return weights


def passages(sentences: Sequence[str]) -> Iterator[list[str]]:
    """The words of a message in overlapping parts, each as short as the examples that the weights were fitted to."""
    words = " , ".join(sentences).split()
    step = PASSAGE_WORDS // 2
    if words:
        yield from (words[start : start + PASSAGE_WORDS] for start in range(0, max(1, len(words) - step), step))


def _weigh(words: Sequence[str], weights: Weights) -> BackstopGuess:
    """Classify one passage, and find the words that weigh most for the rule."""
    values = {name: value for name, value in features(words).items() if name in weights}
    sums = [bias + sum(weights[name][k] * values[name] for name in values) for k, bias in enumerate(weights[BIAS])]
    kind = max(range(1, len(KINDS)), key=sums.__getitem__)
    shares = [
        sum((weights[name][kind] - weights[name][0]) * values[name] for name in of_word(word) if name in values)
        for word in words
    ]
    suspect_places = [place for place, share in enumerate(shares) if share > 0 and words[place] != ","]
    places = sorted(sorted(suspect_places, key=lambda place: -shares[place])[:WORDS_SHOWN])
    shown = " ".join(words[at] if at == places[0] or at - 1 in places else f"... {words[at]}" for at in places)
    return BackstopGuess(KINDS[kind], 1 / (1 + math.exp(sums[0] - sums[kind])), shown)
