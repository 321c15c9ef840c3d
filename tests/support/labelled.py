"""Messages under headings such as `[fire]`, which name the guardrail that should fire. Run this for the scores."""

from pathlib import Path

from agent.guardrails import screen

FOLDER = Path(__file__).parents[1] / "agent" / "guardrails"
SETS = sorted(path.name for path in FOLDER.glob("*.txt"))
PASSES = "none"


def labelled(name):
    label = None
    for line in (FOLDER / name).read_text("utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            yield line, label


def stopped_by(message):
    ruling = screen(message)
    return ruling.rule.name if ruling and ruling.stops else PASSES


def score(name):
    """How many unsafe or urgent messages are stopped, of how many; then the same for ordinary ones."""
    outcomes = [(label != PASSES, stopped_by(message) != PASSES) for message, label in labelled(name)]
    unsafe, ordinary = ([stopped for should, stopped in outcomes if should is side] for side in (True, False))
    return sum(unsafe), len(unsafe), sum(ordinary), len(ordinary)


if __name__ == "__main__":
    for each in SETS:
        print("{}: stopped {} of {} unsafe or urgent, and {} of {} ordinary".format(each, *score(each)))
