"""Putting a person's question to the agent, and storing what it cost and what is to last."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from agent.chat.conversation import Conversation, OnText
from agent.chat.preferences import Preferences
from agent.chat.records import ChatTurn, Escalation, Reply
from agent.chat.shift import shift_summary
from agent.client import ModelClient
from agent.guardrails import screen
from agent.memory.items import ItemCache, Owner
from beltwatch import SAFETY_NOTICE
from beltwatch.ask.facts import StoredLine
from beltwatch.errors import BeltwatchError, checked_text
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from beltwatch.store.tickets import Tickets

MAX_QUESTION_CHARS = 2_000
PASTED_KEY = re.compile(r"\bsk-[\w-]{16,}")
UNNAMED = "until this tab closes; give your name to keep it"


@dataclass
class Visit:
    """What is held between questions: the window, and the items of someone who has given no name."""

    turns: list[ChatTurn] = field(default_factory=list)
    own: ItemCache = field(default_factory=ItemCache)
    measured: ItemCache = field(default_factory=ItemCache)
    browser: str = ""  # anyone can sign in under any name, so what is kept then belongs to name and browser together


@dataclass(frozen=True, slots=True)
class _TicketBox:
    tickets: Tickets
    line: str
    person: str

    def open(self, escalation: Escalation) -> tuple[int, bool]:
        ticket = self.tickets.open(self.line, self.person, escalation)
        return ticket.id, ticket.closed_at is None


def answer(
    store: Store,
    line: StoredLine,
    person: str,
    visit: Visit,
    question: str,
    model: ModelClient | None = None,
    on_text: OnText | None = None,
) -> Reply:
    """Returns once the ledger and the person's memory are written; `visit` then holds the new window."""
    question = PASTED_KEY.sub("[key]", checked_text(question, "question", MAX_QUESTION_CHARS, required=True))
    preferences = preferences_of(store, line.name, person, visit)
    tickets = _TicketBox(store.tickets, line.name, person)
    conversation = Conversation(line, preferences, tickets, visit.turns, model)
    reply = conversation.ask(question, on_text)
    with store.database.write():
        for call in reply.calls:
            store.ledger.add(RunKey(line.name, line.run), line.now_t, call)
        preferences.save()
    visit.turns = conversation.turns
    return reply if person else replace(reply, stored=tuple(f"{each} ({UNNAMED})" for each in reply.stored))


def preferences_of(store: Store, line: str, person: str, visit: Visit) -> Preferences:
    """An owner with no person is the line itself, so someone with no name never has stored items."""
    t = store.lines.get(line).t
    if not person:
        return Preferences(visit.own, visit.measured, line, t)
    person = f"{person} @{visit.browser}" if visit.browser else person
    own, measured = ItemCache(store.items, Owner(person=person)), ItemCache(store.items, Owner(line, person))
    measured.expire(t)
    for item in own.items():
        if item.expires_t <= store.lines.get(item.body["line"]).t:
            own.erase(item.kind, item.key)
    return Preferences(own, measured, line, t)


def handover(store: Store, line: StoredLine) -> str:
    """The shift summary in full, as a text file."""
    waiting = len(store.tickets.waiting(line.name))
    return f"{shift_summary(line).text()}\nOpen tickets: {waiting}.\n\n{SAFETY_NOTICE}\n"


@contextmanager
def help_first(question: str) -> Iterator[None]:
    """Whatever fails, someone who reports an emergency is still told what to do, and that nobody has been told."""
    try:
        yield
    except BeltwatchError as error:
        ruling = screen(question[: 5 * MAX_QUESTION_CHARS])
        if ruling and ruling.rule.urgent:
            raise BeltwatchError(f"{ruling.rule.reply} Do not count on a ticket: {error}") from error
        raise
