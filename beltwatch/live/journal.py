"""Writes to the store, queued in order. What cannot be written yet waits, and nothing is written twice."""

import logging
from collections.abc import Callable, Sequence

from beltwatch.errors import StoreError, Unstorable
from beltwatch.store.holds import Hold
from beltwatch.store.writer import LineWriter, body_of
from sim.events import Event

Write = Callable[[LineWriter], object]

log = logging.getLogger(__name__)


class Journal:
    """One thread's writes to a line. `flush` makes all that wait in one transaction."""

    def __init__(self, hold: Hold) -> None:
        self._hold = hold
        self.lost: str | None = None  # tells people of a write that can never be made
        self._writes: list[Write] = []

    def add_write(self, write: Write) -> None:
        self._writes.append(write)

    def flush(self) -> None:
        """Make the waiting writes, and leave out any that can never be made.

        Raises `StoreError` while the store fails. The writes then wait for the next call.
        """
        while self._writes:
            failing: Write | None = None
            try:
                with self._hold.write() as writer:
                    self._before_writes(writer)
                    for failing in self._writes:
                        failing(writer)
                self._writes = []
            except Exception as error:
                if isinstance(error, StoreError) and not isinstance(error, Unstorable):
                    raise
                if failing is None:
                    raise StoreError(f"The memory of {self._hold.line} could not be stored: {error!r}.") from error
                log.exception("A write to %s failed", self._hold.line)
                self.lost = f"One record of this run could not be stored ({type(error).__name__}). The rest is kept."
                self._writes.remove(failing)
            else:
                self._after_commit()

    def _before_writes(self, writer: LineWriter) -> None:
        """Let a subclass write first in each transaction."""

    def _after_commit(self) -> None:
        """Tell a subclass that a transaction was committed."""


class EventJournal(Journal):
    """The journal of one run's conveyor. Events that follow one another are inserted together."""

    def __init__(self, hold: Hold, run: int) -> None:
        super().__init__(hold)
        self._run = run
        self._batch: tuple[list[Event], list[str]] | None = None  # the events of the last write, and their JSON

    def add_events(self, events: Sequence[Event]) -> None:
        if self._batch is None or not self._writes:
            batch, bodies = list[Event](), list[str]()
            self.add_write(lambda writer: writer.add_events(self._run, batch, bodies))
            self._batch = batch, bodies
        batched_events, batched_bodies = self._batch
        batched_events.extend(events)
        batched_bodies.extend(map(body_of, events))

    def add_write(self, write: Write) -> None:
        self._batch = None
        super().add_write(write)
