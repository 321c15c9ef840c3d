"""Fit the backstop to the model-labelled examples. `make weights` rewrites its weights."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.guardrails.backstop import BIAS, KINDS, WEIGHTS, Weights, passages
from agent.guardrails.features import features
from agent.words.messages import sentences

SETS = tuple(sorted(Path(__file__).with_name("examples").glob("*.txt")))
MIN_EXAMPLES = 2  # a feature that fewer examples have is dropped
COUNTED_TWICE = ("injury", "fire")  # they have the fewest examples, and a miss costs most
PENALTY = 0.01  # on the squared weights, against the summed loss
STEPS = 250
STEP_SIZE = 1.5
MOMENTUM = 0.9

Example = tuple[str, str]  # a message, and the name of the rule that should fire


def labelled(path: Path) -> list[Example]:
    """Read a file that has one message a line, under headings such as `[fire]` or `[none]`."""
    examples, label = [], ""
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            examples.append((line, label))
    return examples


def gist(message: str) -> str:
    """A key that is the same for two messages that differ only in case, punctuation or slips."""
    return " ".join(word for sentence in sentences(message) for word in sentence.split() if word != ",")


def fit(examples: Iterable[Example]) -> Weights:
    """Fit a multinomial logistic regression. Nothing is random, so the same examples give the same weights."""
    rows = [(names, KINDS.index(label)) for text, label in examples if label in KINDS for names in _features(text)]
    rows += [row for row in rows if KINDS[row[1]] in COUNTED_TWICE]
    counts = Counter(name for names, _ in rows for name in names)
    vocabulary = [BIAS, *sorted(name for name, count in counts.items() if count >= MIN_EXAMPLES)]
    columns = {name: column for column, name in enumerate(vocabulary)}
    cells = [
        (row, columns[name], value)
        for row, (names, _) in enumerate(rows)
        for name, value in ({BIAS: 1.0} | names).items()
        if name in columns
    ]
    row_of, column_of, values = map(np.array, zip(*cells, strict=True))
    weights = _descend(row_of, column_of, values, np.eye(len(KINDS))[[kind for _, kind in rows]].T)
    return dict(zip(vocabulary, (weights.T.round(2) + 0.0).tolist(), strict=True))  # adding zero turns -0.0 into 0.0


@cache
def _features(text: str) -> Sequence[dict[str, float]]:
    return [features(words) for words in passages(sentences(text))]


def _descend(
    rows: NDArray[np.int64], columns: NDArray[np.int64], values: NDArray[np.float64], truth: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Nesterov's descent on a sparse matrix. Each feature's step is scaled by a bound on its curvature."""
    curvature = np.bincount(columns, values * np.bincount(rows, values)[rows]) / 4 + PENALTY
    weights = velocity = np.zeros((len(truth), len(curvature)))
    for _ in range(STEPS):
        ahead = weights + MOMENTUM * velocity
        odds = np.exp([np.bincount(rows, of_kind[columns] * values) for of_kind in ahead])
        errors = odds / odds.sum(axis=0) - truth
        gradient = np.array([np.bincount(columns, error[rows] * values) for error in errors]) + PENALTY * ahead
        velocity = MOMENTUM * velocity - STEP_SIZE * gradient / curvature
        weights = weights + velocity
    return weights


def write_weights(weights: Weights, path: Path) -> None:
    """Write gzipped JSON with no time stamp, so that writing the same weights again changes nothing."""
    with gzip.GzipFile(path, "wb", mtime=0) as file:
        file.write(json.dumps(weights, separators=(",", ":")).encode())


if __name__ == "__main__":
    write_weights(fit(example for path in SETS for example in labelled(path)), WEIGHTS)
