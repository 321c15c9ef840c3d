"""Live lines for tests."""

from contextlib import contextmanager

import pytest

from beltwatch.access.roles import Actor
from beltwatch.live.driver import Driver
from beltwatch.server.server import Server
from beltwatch.settings import Settings
from beltwatch.store import Store
from beltwatch.store.holds import Hold
from tests.support.catalogue import NO_SITE
from tests.support.stores import PATIENCE_S

TRAINER = Actor("Trainer")


class HandCranked:
    """A live line whose time moves only when the test says."""

    def __init__(self, **settings):
        self.settings = Settings(**settings)
        self.store = Store(self.settings.db)
        self.driver = Driver(Hold(self.store, "line-1"), NO_SITE, self.settings)

    def do(self, command, actor=TRAINER):
        return self.driver.carry_out(actor, command)

    def wait(self, wall_s, step_s=5.0):
        for _ in range(round(wall_s / step_s)):
            self.driver.pace(step_s)
        return self.snapshot

    @property
    def snapshot(self):
        self.driver.run.flush()
        assert self.driver.agent.catch_up(PATIENCE_S)
        return self.driver.snapshot(None)

    def close(self):
        self.driver.run.flush()
        self.driver.agent.close(PATIENCE_S)
        self.driver.hold.release()
        self.store.close()


@pytest.fixture
def crank():
    lines = []

    def start(**settings):
        lines.append(HandCranked(**settings))
        return lines[-1]

    yield start
    for line in lines:
        line.close()


@contextmanager
def running(**settings):
    server = Server(Settings(**settings))
    try:
        yield server
    finally:
        server.close()
