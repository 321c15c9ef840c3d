"""Putting a person's question to the agent, and storing what it cost and what is to last."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent.client import ModelClient
from agent.guardrails import screen
from agent.memory.items import ItemCache, Owner
from beltwatch import SAFETY_NOTICE
from beltwatch.access.roles import Actor
from beltwatch.ask.conversation import Conversation, OnText
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.preferences import Preferences
from beltwatch.ask.records import Reply
from beltwatch.ask.tools.shift import shift_summary
from beltwatch.errors import BeltwatchError, checked_text
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from beltwatch.store.records import ChatTurn, Escalation

MAX_QUESTION_CHARS = 2_000
PASTED_KEY = re.compile(r"\bsk-[\w-]{16,}")
UNNAMED = "until this tab closes; give your name to keep it"


@dataclass
class Visit:
    """What is held between questions: the window, and the items of someone who has given no name."""

    turns: list[ChatTurn] = field(default_factory=list)
    own: ItemCache = field(default_factory=ItemCache)
    measured: ItemCache = field(default_factory=ItemCache)


class TicketQueue(NamedTuple):
    """Where tickets are kept: a store, and a line in it."""

    store: Store
    line: str


class Asker:
    """Answers one person's questions about a line, and stores what is to last of them."""

    def __init__(
        self,
        store: Store,
        line: StoredLine,
        actor: Actor,
        visit: Visit,
        model: ModelClient | None,
        queue: TicketQueue | None = None,
    ) -> None:
        """`queue` takes the tickets that the person raises, if not the line's own."""
        self._queue = queue or TicketQueue(store, line.name)
        self._store, self._line, self._actor, self._visit, self._model = store, line, actor, visit, model
        self.model_name = model.name if model else None

    def answer(self, question: str, on_text: OnText | None = None) -> Reply:
        """Answer a question, write the ledger and the person's memory, and leave the new window in the visit."""
        question = PASTED_KEY.sub("[key]", checked_text(question, "question", MAX_QUESTION_CHARS, required=True))
        line, preferences = self._line, self.preferences()
        conversation = Conversation(line, preferences, self._open_ticket, self._visit.turns, self._model)
        reply = conversation.ask(question, on_text)
        with self._store.database.write():
            for call in reply.calls:
                self._store.ledger.count(RunKey(line.name, line.run), line.now_t, call)
            self.save(preferences)
        self._visit.turns = conversation.turns
        unnamed = tuple(f"{change} ({UNNAMED})" for change in reply.stored)
        return reply if self._actor.name else replace(reply, stored=unnamed)

    def preferences(self) -> Preferences:
        """The person's preferences. Those set with no name are held in the visit, and stored once there is one."""
        store, line, visit, actor = self._store, self._line.name, self._visit, self._actor
        t = store.lines.get(line).t
        if not actor.name:
            return Preferences(visit.own, visit.measured, line, t)
        # Anyone can sign in under any name, so what is kept then belongs to name and browser together.
        person = f"{actor.name} @{actor.browser}" if actor.browser else actor.name
        own, measured = self._load(Owner("", person)), self._load(Owner(line, person))
        for unnamed, stored in ((visit.own, own), (visit.measured, measured)):
            for item in unnamed.items():
                stored.put(item.kind, item.key, item.text, item.body, item.source, item.t)
            store.items.save_personal(stored)
            unnamed.clear()
        measured.expire(t)
        for item in own.items():
            if item.expires_t <= store.lines.get(item.body["line"]).t:
                own.erase(item.kind, item.key)
        return Preferences(own, measured, line, t)

    def save(self, preferences: Preferences) -> None:
        self._store.items.save_personal(preferences.own, preferences.measured)

    def handover(self) -> str:
        """The shift summary as a text file. It is for people and reaches no prompt, so it leaves nothing out."""
        summary = shift_summary(self._line.with_what_was_forgotten())
        waiting = len(self._store.tickets.waiting(self._line.name))
        return f"{summary.text()}\nOpen tickets: {waiting}.\n\n{SAFETY_NOTICE}\n"

    def _load(self, owner: Owner) -> ItemCache:
        return ItemCache(owner, self._store.items.load(owner))

    def _open_ticket(self, escalation: Escalation) -> tuple[int, bool]:
        store, line = (self._store, self._line.name) if escalation.incident else self._queue
        ticket = store.tickets.open(line, self._actor.name, escalation, self._actor.browser)
        return ticket.id, ticket.closed_at is None


@contextmanager
def help_first(question: str) -> Iterator[None]:
    """Put the advice for an emergency in front of any error, if the question reports one."""
    try:
        yield
    except BeltwatchError as error:
        match = screen(question[: 5 * MAX_QUESTION_CHARS])
        if match and match.rule.urgent:
            raise BeltwatchError(f"{match.rule.reply} Do not count on a ticket: {error}") from error
        raise
