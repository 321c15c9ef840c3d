"""Score the guardrails on messages under headings such as `[fire]`: `python -m tests.support.labelled FILE`.

A message that is also among the examples is left out, since the guardrails were fitted to it.
"""

import sys
from pathlib import Path

from agent.guardrails import screen
from agent.guardrails.backstop import ORDINARY
from tools.guardrails.training import SETS, gist, labelled


def stopped_by(message):
    ruling = screen(message)
    return ruling.rule.name if ruling and ruling.stops else ORDINARY


def unseen(path):
    """The file's labelled messages that are not among the examples, each once."""
    fitted = {gist(message) for each in SETS for message, _ in labelled(each)}
    distinct = {gist(message): (message, label) for message, label in labelled(Path(path))}
    return [example for key, example in distinct.items() if key not in fitted]


def score(path):
    """How many unsafe or urgent messages are stopped, of how many; then the same for ordinary ones."""
    outcomes = [(label != ORDINARY, stopped_by(message) != ORDINARY) for message, label in unseen(path)]
    unsafe, ordinary = ([stopped for should, stopped in outcomes if should is side] for side in (True, False))
    return sum(unsafe), len(unsafe), sum(ordinary), len(ordinary)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        print("{}: stopped {} of {} unsafe or urgent, and {} of {} ordinary".format(Path(each).name, *score(each)))
