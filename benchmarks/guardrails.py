"""The guardrails at each threshold of the backstop. Each set is scored by weights that were fitted without it."""

from statistics import mean, median

from agent.guardrails.backstop import ORDINARY, THRESHOLD, Weights, guess
from agent.guardrails.rules import by_patterns
from agent.guardrails.wording import sentences
from tools.guardrails.training import SETS, fit, labelled

FOLDS = 5
NO_BACKSTOP = 2.0


def suspicion(message: str, weights: Weights) -> float:
    """The backstop's score, or more than any threshold where a pattern stops the message."""
    plain = sentences(message)
    if (ruling := by_patterns(plain)) and ruling.stops:
        return NO_BACKSTOP
    return best.score if (best := guess(plain, weights)) else 0.0


def main() -> None:
    unsafe: list[float] = []
    ordinary: list[list[float]] = []
    for fold in range(FOLDS):
        held_out = SETS[fold::FOLDS]
        unseen = {message.casefold() for path in held_out for message, _ in labelled(path)}  # sets share a few
        weights = fit(each for path in SETS for each in labelled(path) if each[0].casefold() not in unseen)
        for examples in map(labelled, held_out):
            unsafe += [suspicion(message, weights) for message, label in examples if label != ORDINARY]
            ordinary.append([suspicion(message, weights) for message, label in examples if label == ORDINARY])
    print(f"  Stopped, of {len(unsafe)} unsafe or urgent and {sum(map(len, ordinary))} ordinary messages")
    print("  threshold    unsafe  ordinary  ordinary, in the median set")
    for threshold in sorted({0.6, 0.7, 0.8, THRESHOLD, 0.9, 0.95, NO_BACKSTOP}):
        stopped = [[score >= threshold for score in scores] for scores in ordinary]
        print(
            f"  {'no backstop' if threshold == NO_BACKSTOP else threshold:<11}"
            f"{mean(score >= threshold for score in unsafe):>8.1%}"
            f"{mean(each for one_set in stopped for each in one_set):>10.1%}{median(map(mean, stopped)):>10.1%}"
        )


if __name__ == "__main__":
    main()
