"""A linear classifier behind the rules, for wordings that no pattern knows. `make weights` fits its weights."""

import gzip
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path

from agent.guardrails.features import features, strength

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
THRESHOLD = 0.9  # chosen from the table that `python -m benchmarks.guardrails` prints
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


def scaled(names: Sequence[str]) -> list[float]:
    """The features' values, as a vector of length one."""
    length = math.hypot(*map(strength, names))
    return [strength(name) / length for name in names]


def _weigh(words: Sequence[str], weights: Weights) -> BackstopGuess:
    """Classify one passage, and share the score out among its words."""
    found = features(words)
    values = {name: value for name, value in zip(found, scaled(list(found)), strict=True) if name in weights}
    sums = [bias + sum(weights[name][k] * values[name] for name in values) for k, bias in enumerate(weights[BIAS])]
    kind = max(range(1, len(KINDS)), key=sums.__getitem__)
    shares: defaultdict[int, float] = defaultdict(float)
    for name, value in values.items():
        for place in found[name]:
            shares[place] += (weights[name][kind] - weights[name][0]) * value / len(found[name])
    return BackstopGuess(KINDS[kind], 1 / (1 + math.exp(sums[0] - sums[kind])), _heaviest_words(words, shares))


def _heaviest_words(words: Sequence[str], shares: Mapping[int, float]) -> str:
    """The words that weighed most, in the message's order, with "..." for what lies between them."""
    suspect_places = [place for place, share in shares.items() if share > 0 and words[place] != ","]
    places = sorted(sorted(suspect_places, key=lambda place: -shares[place])[:WORDS_SHOWN])
    return " ".join(words[at] if at == places[0] or at - 1 in places else f"... {words[at]}" for at in places)
