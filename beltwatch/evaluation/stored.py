"""The comparison that Compare opens on. It comes with the package, and `make compare` writes it again."""

import gzip
import json
from functools import cache
from pathlib import Path

from agent import codec
from agent.memory.strategy import STRATEGIES
from beltwatch.evaluation import running
from beltwatch.evaluation.playing import Outcome
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.study import Study
from beltwatch.evaluation.suites import STANDARD
from beltwatch.site import no_site

FILE = Path(__file__).with_suffix(".json.gz")
STUDY = Study((STANDARD,), range(1, 2), tuple(STRATEGIES))


@cache
def stored_board() -> Scoreboard:
    return Scoreboard(STUDY, [codec.load(Outcome, each) for each in json.loads(gzip.decompress(FILE.read_bytes()))])


if __name__ == "__main__":
    outcomes = running.evaluate(STUDY.tasks(no_site()), running.processes(running.cores()))
    FILE.write_bytes(gzip.compress(json.dumps([codec.dump(each) for each in outcomes]).encode(), mtime=0))
