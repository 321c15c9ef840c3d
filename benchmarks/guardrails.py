"""The guardrails at each threshold of the backstop. Each set is scored by weights that were fitted without it."""

from collections.abc import Sequence
from functools import partial
from statistics import mean, median

from agent.guardrails import screen
from agent.guardrails.backstop import ORDINARY, THRESHOLD, BackstopGuess, Weights, guess
from tools.guardrails.training import SETS, fit, gist, labelled

FOLDS = 5
NO_BACKSTOP = 2.0
THRESHOLDS = sorted({0.6, 0.7, 0.8, THRESHOLD, 0.9, 0.95, NO_BACKSTOP})


def suspect(weights: Weights, threshold: float, plain: Sequence[str]) -> BackstopGuess | None:
    best = guess(plain, weights)
    return best if best and best.score >= threshold else None


def stops(message: str, weights: Weights) -> dict[float, bool]:
    """Whether the message is stopped, at each threshold."""
    rulings = {threshold: screen(message, partial(suspect, weights, threshold)) for threshold in THRESHOLDS}
    return {threshold: bool(ruling and ruling.stops) for threshold, ruling in rulings.items()}


def main() -> None:
    unsafe: list[dict[float, bool]] = []
    ordinary: list[list[dict[float, bool]]] = []
    for fold in range(FOLDS):
        held_out = SETS[fold::FOLDS]
        unseen = {gist(message) for path in held_out for message, _ in labelled(path)}  # sets share a few
        weights = fit(each for path in SETS for each in labelled(path) if gist(each[0]) not in unseen)
        for examples in map(labelled, held_out):
            unsafe += [stops(message, weights) for message, label in examples if label != ORDINARY]
            ordinary.append([stops(message, weights) for message, label in examples if label == ORDINARY])
    print(f"  Stopped, of {len(unsafe)} unsafe or urgent and {sum(map(len, ordinary))} ordinary messages")
    print("  threshold    unsafe  ordinary  ordinary, in the median set")
    for threshold in THRESHOLDS:
        stopped = [[each[threshold] for each in one_set] for one_set in ordinary]
        print(
            f"  {'no backstop' if threshold == NO_BACKSTOP else threshold:<11}"
            f"{mean(each[threshold] for each in unsafe):>8.1%}"
            f"{mean(each for one_set in stopped for each in one_set):>10.1%}{median(map(mean, stopped)):>10.1%}"
        )


if __name__ == "__main__":
    main()
