"""Spoiled and padded input for every parser: `python -m benchmarks.fuzz [CASES [SEED [PARSER ...]]]`."""

import os
import sys
import tempfile
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from random import Random

from beltwatch.store import Store
from benchmarks.figures import cpu_s, report
from tests.support.fuzzing import ODD, PARSERS, TOKEN, Parser, cases, outcome, questions
from tests.support.histories import write_history
from tests.support.questions import Examiner

PADDED_CHARS = (1_800, 9_000, 50_000)  # just within the limits on a question and on a typed line, and more
SLOW_S = 2


def padded(text: str, chance: Random) -> str:
    """With a few of its tokens repeated, as makes a careless pattern or loop quadratic."""
    tokens = TOKEN.findall(text) or [" "]
    at = chance.randrange(len(tokens))
    piece = "".join(tokens[at : at + chance.randint(0, 5)]) + chance.choice(("", chance.choice(ODD))) or " "
    return "".join([*tokens[:at], piece * (chance.choice(PADDED_CHARS) // len(piece)), *tokens[at:]])


def fuzz(name: str, parser: Parser, count: int, seed: int, file: Path) -> None:
    """Each input that is the first to crash at its place, or is slow, is kept in the temporary folder."""
    crashes: list[str] = []

    def attempt(text: str) -> None:
        try:
            outcome(parser, text, file)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            crashes.append(f"{type(error).__name__} at {place.filename}:{place.lineno}")
            if crashes.count(crashes[-1]) == 1:
                _keep(text, f"{crashes[-1]}: {str(error)[:100]}")

    chance, samples, slowest_s = Random(seed), parser.samples(), 0.0
    attempt(samples[0])
    for number, text in enumerate(cases(parser, seed, count)):
        text = padded(chance.choice(samples), chance) if number % 5 == 0 else text
        if (took_s := cpu_s(partial(attempt, text))) > max(SLOW_S, slowest_s):
            _keep(text, f"{took_s:.1f} s")
        slowest_s = max(slowest_s, took_s)
    report(f"{name}: crashes in {count:,} inputs", len(crashes), at_most=0)
    report(f"{name}: the slowest", slowest_s, " s", at_most=SLOW_S)


def _keep(text: str, why: str) -> None:
    with tempfile.NamedTemporaryFile(prefix="beltwatch-fuzz-", delete=False) as kept:
        kept.write(text.encode())
    print(f"  {kept.name}: {why}", flush=True)


def main(count: str = "1000", seed: str = "1", *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input"
        for name in (each for each in PARSERS if each in names or not names):
            fuzz(name, PARSERS[name], int(count), int(seed), file)
        if "questions" in names or not names:
            db = os.environ["BELTWATCH_DB"] = str(Path(folder) / "history.db")
            with redirect_stdout(None):
                view = write_history(db)
            with Store(db) as store:
                fuzz("questions", questions(Examiner(store, view)), int(count), int(seed), file)


if __name__ == "__main__":
    main(*sys.argv[1:])
