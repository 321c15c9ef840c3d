"""Ranks labels by how like their examples a new case is: TF-IDF, and ridge regression on the cosines."""

from collections import defaultdict
from collections.abc import Sequence, Set
from math import hypot, log

import numpy as np
from numpy.typing import NDArray

SMOOTHING = 0.1  # larger values trust each single example less


class Ranker:
    """Learns from examples, each of which is a set of features with its labels."""

    def __init__(self, examples: Sequence[tuple[Set[str], Sequence[str]]]) -> None:
        holders = defaultdict(list)
        for index, (features, _) in enumerate(examples):
            for feature in features:
                holders[feature].append(index)
        self._holders = {feature: np.array(indices) for feature, indices in holders.items()}
        self._count = len(examples)
        self._lengths = np.array([self._length(features) for features, _ in examples])
        self._labels = list(dict.fromkeys(label for _, labels in examples for label in labels))
        likeness = np.array([self._likeness(features) for features, _ in examples])
        likeness[np.diag_indices(self._count)] += SMOOTHING
        belongs = np.array([[one in labels for one in self._labels] for _, labels in examples], dtype=np.float32)
        self._votes = np.linalg.solve(likeness, belongs)

    def scores(self, features: Set[str]) -> dict[str, float]:
        """Each label's score, the best first: near 1 for a case like its examples alone, and near 0 for one unlike."""
        scores = zip(self._labels, (self._likeness(features) @ self._votes).tolist(), strict=True)
        return dict(sorted(scores, key=lambda score: -score[1]))

    def _likeness(self, features: Set[str]) -> NDArray[np.float32]:
        """The likeness to each example. The cosine's square lets features count for more together than apart."""
        products = np.zeros(self._count)
        for feature in features & self._holders.keys():
            products[self._holders[feature]] += self._weight(feature) ** 2
        cosines = products / self._lengths / (self._length(features) or 1)
        return np.array((cosines + cosines**2) / 2, dtype=np.float32)

    def _weight(self, feature: str) -> float:
        """Rare features weigh more."""
        return log(1 + self._count / (1 + len(self._holders.get(feature, ()))))

    def _length(self, features: Set[str]) -> float:
        return hypot(*map(self._weight, features))
