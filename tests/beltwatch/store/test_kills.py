"""A decision that has been confirmed survives `kill -9` at any moment."""

import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import suppress

from beltwatch.store import Store
from beltwatch.store.records import Status
from tests.support.deciding import keep_deciding
from tests.support.stores import PATIENCE_S, play_jam

KILLS = 50


def test_fifty_kills_lose_no_confirmed_decision_and_double_none():
    play_jam()
    db, chance, confirmed = os.environ["BELTWATCH_DB"], random.Random(8), set()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["beltwatch.review.desk", "pytest", "sqlalchemy.dialects.sqlite"])
    for _ in range(KILLS):
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=keep_deciding, args=(db, theirs))
        process.start()
        theirs.close()
        assert ours.poll(PATIENCE_S)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        process.join()
        with suppress(EOFError):
            while True:
                confirmed.add(ours.recv())
        with Store(db) as store:  # opening checks the whole file
            approved = {each.id for each in store.advisories.search(statuses=[Status.APPROVED], limit=None)}
            audited = Counter(entry.advisory for entry in store.audit.entries() if entry.action == "approved")
        assert confirmed <= approved
        assert audited == Counter(approved)
    assert len(confirmed) >= KILLS
