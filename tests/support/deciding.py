"""A process that decides advisories until it is killed."""

import os

from beltwatch.access.roles import Actor
from beltwatch.review.desk import ReviewDesk
from beltwatch.store import Store
from beltwatch.store.holds import Hold
from beltwatch.store.signals import Signals
from tests.support.catalogue import built_in


def keep_deciding(db, pipe):
    """Sends each advisory's id at the moment when a page would confirm its approval."""
    with Store(db) as store, Hold(store, "L") as hold:
        while True:
            advisory = store.advisories.latest("L")
            if not advisory.decided_by:
                pipe.send(ReviewDesk(store, built_in).approve(Actor(f"Process {os.getpid()}"), advisory.id).id)
            with hold.write() as writer:
                writer.offer(1, 0, advisory.incident + 1, advisory.advice, Signals(), None)
