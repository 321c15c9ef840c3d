"""A line in the server: one thread paces it and takes commands from a queue; everyone else reads snapshots."""

import logging
import queue
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agent.catalogue import Catalogue
from agent.client import ModelClient
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.ask.connection import ConnectionTest
from beltwatch.errors import BadInput, BeltwatchError, StoreError
from beltwatch.live.driver import Control, Driver
from beltwatch.settings import DEFAULT_LINE, Settings
from beltwatch.site import Site
from beltwatch.store import Store
from beltwatch.store.holds import Hold
from sim.commands import Command, Refused
from sim.views import FaultRecord

BEAT_S = 0.2
STORE_EVERY_S = 1.0
STORE_AT_LEAST_EVERY_S = 5.0
PRUNE_EVERY_S = 60.0
LONGEST_BEAT_S = 5.0  # after the computer has slept, the line does not race to catch up
CRASH_SHOWN_S = 60.0
ANSWER_WITHIN_S = 20.0
CLOSE_WITHIN_S = 5.0

log = logging.getLogger(__name__)


class CommandRefused(BeltwatchError):
    """The conveyor would not do it. The message says why."""


@dataclass(frozen=True)
class _Order:
    actor: Actor
    command: Command | Control
    answer: Future[str] = field(default_factory=Future)


class LiveLine:
    """A running line. Any thread may read `snapshot` or `submit` a command.

    While the store fails, the line holds still and takes no command, so nothing happens that is not on record.
    """

    def __init__(self, store: Store, site: Site, name: str, settings: Settings, trainee: str = "") -> None:
        self.store, self.name, self.trainee = store, name, trainee
        self._retention_s = settings.retention_s
        self._hold = Hold(store, name)
        try:
            self._driver = Driver(self._hold, site, settings)
        except BaseException:
            self._hold.release()
            raise
        self._orders: queue.Queue[_Order | None] = queue.Queue()
        self._stopping = threading.Event()
        self._store_problem: str | None = None
        self._needs_new_run = False
        self._crash_message, self._crash_shown_until = "", 0.0
        self._paced_at = self._stored_at = time.monotonic()
        self._pruned_at = -PRUNE_EVERY_S
        self._publish()
        self._thread = threading.Thread(target=self._work, name=f"beltwatch-line-{name}", daemon=True)
        self._thread.start()

    @property
    def site(self) -> Site:
        return self._driver.site

    @property
    def catalogue(self) -> Catalogue:
        return self._driver.catalogue

    def check_site(self, site: Site) -> None:
        """Raise `BadInput` if the line could not change to this site now."""
        self._driver.check_site(site)

    @property
    def model_client(self) -> ModelClient | None:
        return self._driver.agent.client

    def as_seen(self, actor: Actor) -> Actor:
        """Return the actor with the roles that they have on this line.

        A trainee's line has one operator, so someone who holds every role acts on it as the trainer.
        """
        is_visitor = self.trainee and actor.roles >= {Role.OPERATOR, Role.TRAINER}
        return replace(actor, roles=actor.roles - {Role.OPERATOR}) if is_visitor else actor

    def truth(self, actor: Actor) -> tuple[FaultRecord, ...]:
        permit(actor, Action.SEE_TRUTH, self.name)
        return self._truth

    def submit(self, actor: Actor, command: Command | Control) -> str:
        """Carry out a command, and return its message once it is stored and in `snapshot`. Raises `BeltwatchError`."""
        if self._stopping.is_set():
            raise BadInput(f"The line {self.name} has been closed.")
        order = _Order(self.as_seen(actor), command)
        self._orders.put(order)
        try:
            return order.answer.result(ANSWER_WITHIN_S)
        except TimeoutError:
            outcome = "was not carried out" if order.answer.cancel() else "may or may not have been carried out"
            raise BeltwatchError(f"The line {self.name} is not answering, and the command {outcome}.") from None

    def test_model(self, actor: Actor) -> None:
        """Begin a test of the model's connection, whose result shows in the snapshot. It holds up no verdict."""
        permit(actor, Action.TRAIN, self.name)
        client = self.model_client
        if client is None:
            raise BadInput("Name a model first: the built-in reasoner needs no connection.")
        if client.begin_test():
            threading.Thread(target=self._test, args=(client,), name=f"beltwatch-test-{self.name}", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._orders.put(None)
        self._thread.join(ANSWER_WITHIN_S)
        self._driver.agent.close(CLOSE_WITHIN_S)
        self._hold.release()

    def _test(self, client: ModelClient) -> None:
        self._driver.agent.count_calls(ConnectionTest(client, self.catalogue).run())

    def _work(self) -> None:
        while not self._stopping.is_set():
            order = None
            with suppress(queue.Empty):
                order = self._orders.get(timeout=BEAT_S)
            if order and not order.answer.set_running_or_notify_cancel():
                order = None
            try:
                self._beat(order)
            except Exception as error:
                self._note_crash(error, order)
        self._store_all()

    def _beat(self, order: _Order | None) -> None:
        if not order and self._is_due_to_store():  # a command stores all, or is refused at once if the store fails
            self._store_all()
        moment = time.monotonic()
        wall_s, self._paced_at = min(moment - self._paced_at, LONGEST_BEAT_S), moment
        if self._needs_new_run and not self._store_problem:
            self._driver.new_run()
            self._needs_new_run = False
            self._driver.keep_last_stop()
        if not self._problem():
            self._driver.pace(wall_s)
        if order:
            self._answer(order)
        else:
            self._publish()

    def _is_due_to_store(self) -> bool:
        """Whether to store the signals now. While the store is busy, they give way to commands and verdicts."""
        every_s = STORE_AT_LEAST_EVERY_S if self.store.database.is_busy else STORE_EVERY_S
        return bool(self._store_problem) or time.monotonic() - self._stored_at >= every_s

    def _answer(self, order: _Order) -> None:
        """Publish before answering, so that whoever gave the command sees what it did."""
        try:
            message = self._obey(order)
        except BeltwatchError as error:
            self._publish()
            order.answer.set_exception(error)
        else:
            self._publish()
            order.answer.set_result(message)

    def _obey(self, order: _Order) -> str:
        if problem := self._problem():
            raise StoreError(f"Not carried out. {problem}")
        try:
            message = self._driver.carry_out(order.actor, order.command)
        except Refused as refusal:
            raise CommandRefused(str(refusal)) from None
        finally:
            self._store_all()
        if self._store_problem:
            raise StoreError(f"Carried out, but not stored yet. {self._store_problem}")
        return message

    def _store_all(self) -> None:
        self._stored_at = time.monotonic()
        try:
            self._hold.renew()
            self._driver.run.flush()
            if self._stored_at - self._pruned_at >= PRUNE_EVERY_S:
                with self._hold.write() as writer:
                    writer.prune_signals(self._driver.run.t - self._retention_s)
                # The default line also prunes the lines that are closed, a part at each beat until none is left.
                is_more_left = self.name == DEFAULT_LINE and self.store.history.prune_closed()
                if not is_more_left:
                    self._pruned_at = self._stored_at
        except StoreError as error:
            self._store_problem, self._stored_at = str(error), time.monotonic()
        else:
            self._store_problem = None

    def _problem(self) -> str | None:
        problem = self._store_problem or self._driver.agent.problem
        return problem and f"{problem} The line holds still, and carries on by itself once it can be stored."

    def _publish(self) -> None:
        problem = self._problem()
        crash = self._crash_message if time.monotonic() < self._crash_shown_until else None
        snapshot = self._driver.snapshot(problem or crash)
        self._truth = self._driver.run.truth()
        self.snapshot = replace(snapshot, paused=True) if problem else snapshot

    def _note_crash(self, error: Exception, order: _Order | None) -> None:
        """Report the error, and have the next beat begin a new run: a conveyor that has raised cannot be trusted."""
        log.exception("The line %s failed", self.name)
        message = f"The simulation hit an error ({type(error).__name__}) and began a new run. History is kept."
        self._needs_new_run = True
        self._crash_message, self._crash_shown_until = message, time.monotonic() + CRASH_SHOWN_S
        self.snapshot = replace(self.snapshot, problem=message)
        if order and not order.answer.done():
            order.answer.set_exception(BeltwatchError(message))
        self._stopping.wait(1.0)
