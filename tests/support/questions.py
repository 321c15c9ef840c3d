"""Scores Ask on files of questions: `python -m tests.support.questions FILE...`, with `-v` to see each miss.

A line is `line|plant | question | answer`, about the history in `histories.py`. The answer is `count N`, `yes`, `no`,
`time HH:MM`, `minutes X`, `says WORD` or `decline`, all judged on the first sentence;
or `tells WORD`, on the whole reply.
"""

import os
import re
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.plant import PlantFacts
from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.plant import PlantHistory
from beltwatch.history.report import report_on
from beltwatch.store import Store
from tests.support.catalogue import CATALOGUE
from tests.support.histories import PLANT, write_history

QUESTIONS = Path(__file__).parents[1] / "data" / "questions"
RIGHT, DECLINED, WRONG = "right", "declined", "wrong"
SECONDS = {"days": 86_400, "h": 3_600, "min": 60, "s": 1}


class Examiner:
    def __init__(self, store):
        history = PlantHistory(store, PLANT, fitted)
        plant = PlantFacts(report_on(history), history.days())
        self._store = store
        self.lines = {
            "line": StoredLine(store, CATALOGUE, "line-1"),
            "plant": StoredLine(store, CATALOGUE, "line-1", plant=plant),
        }

    def ask(self, question, about="line", visit=None):
        return Asker(self._store, self.lines[about], Actor(""), visit or Visit(), None).answer(question)

    def marks(self, path):
        """Each question with its mark and its reply."""
        for row in Path(path).read_text("utf-8").splitlines():
            if row.strip() and not row.startswith("# Model"):
                about, question, answer = (each.strip() for each in row.split("|"))
                reply = self.ask(question, about)
                yield mark(reply.text, answer) if reply.type == "answered" else WRONG, row, reply.text


def mark(reply, answer):
    kind, _, value = answer.partition(" ")
    if reply.startswith("I cannot") and not (kind == "tells" and "that it is safe" in reply):
        return RIGHT if kind == "decline" else DECLINED
    first = re.split(r"(?<=\.)\s(?=[A-Z-])|\n", re.sub(r"^(Yes|No)\. ", r"\1: ", reply))[0]
    return RIGHT if _holds(kind, value, reply if kind == "tells" else first) else WRONG


def _holds(kind, value, said):
    """A number counts only if it is the first of its kind in the sentence."""
    if kind in ("yes", "no"):
        return re.match(rf"{kind}\b", said, re.IGNORECASE) is not None
    if kind == "count":
        found = re.match(r"There (?:is|are|was|were) (no|[\d,]+) ", said)
        return bool(found) and found[1].replace(",", "").replace("no", "0") == value
    if kind == "time":
        found, (hour, minute) = re.search(r"(\d\d):(\d\d)", said), map(int, value.split(":"))
        return bool(found) and abs(60 * (int(found[1]) - hour) + int(found[2]) - minute) <= 2
    if kind == "minutes":
        found = re.search(r"(?:\d+ (?:days|h|min|s)\b ?)+", said)
        seconds = sum(int(n) * SECONDS[unit] for n, unit in re.findall(r"(\d+) (\w+)", found[0])) if found else -1
        return abs(seconds / 60 - float(value)) <= 0.1 * float(value)
    return kind != "decline" and any(each.casefold() in said.casefold() for each in value.split("/"))


def main(arguments):
    with TemporaryDirectory() as folder:
        db = os.environ["BELTWATCH_DB"] = str(Path(folder) / "history.db")
        with redirect_stdout(None):
            write_history(db)
        with Store(db) as store:
            for path in (each for each in arguments if each != "-v"):
                marks = list(Examiner(store).marks(path))
                for given, row, reply in marks if "-v" in arguments else ():
                    if given != RIGHT:
                        print(f"{given}: {row}\n    {reply.splitlines()[0]}")
                print(path, dict(Counter(given for given, _, _ in marks)))


if __name__ == "__main__":
    main(sys.argv[1:])
