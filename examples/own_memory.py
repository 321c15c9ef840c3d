"""A memory strategy of your own.

beltwatch diagnose alarms.txt --memory examples/own_memory.py:OwnMemory
beltwatch evaluate jam --memory examples/own_memory.py:OwnMemory --memory window
"""

from beltwatch.api import Context, Frame, Observation, Strategy

FIRST, LATEST = 3, 3


class OwnMemory(Strategy):
    """How an incident began says most about its cause, so keep its first exchanges as well as its latest."""

    about = "the open incident's first and latest exchanges"

    def context(self, frame: Frame, new: tuple[Observation, ...]) -> Context:
        incident = [each for each in self.exchanges if each.incident == new[-1].incident]
        kept = incident[:FIRST] + incident[FIRST:][-LATEST:]
        return self.show(frame, new, kept)
