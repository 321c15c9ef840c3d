"""Putting a person's question to the agent, and storing what it cost and what is to last."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from agent.client import ModelClient
from agent.client.records import tokens_in
from agent.guardrails import RuleAction, RuleMatch, screen
from agent.ledger import BUILT_IN, Call, CallFailed, PlainPrompt, Purpose
from agent.memory.items import ItemCache, Owner
from agent.tokens import estimate_tokens
from beltwatch import SAFETY_NOTICE
from beltwatch.access.roles import Actor
from beltwatch.ask import escalations
from beltwatch.ask.builtin import Draft, draft
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.loop import ModelLoop, first_prompt
from beltwatch.ask.preferences import Preferences, carry_out
from beltwatch.ask.records import Reply, ReplyType
from beltwatch.ask.tools import toolbox
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.shift import shift_summary
from beltwatch.ask.words import has, plain
from beltwatch.errors import BeltwatchError, checked_text
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from beltwatch.store.records import ChatTurn, Escalation, Ticket

MAX_QUESTION_CHARS = 2_000
PASTED_KEY = re.compile(r"\bsk-[\w-]{16,}")
UNNAMED = "until this tab closes; give your name to keep it"
WINDOW_TURNS = 8
OFFER = 'If you would like a person to look at this, say "yes" and I will open a ticket.'
ACCEPTS = (
    r"^(yes|yeah|yep|y|sure|please|please do|do it|go ahead)( ,)?( please| do| do it| open (one|it|a ticket)| thanks)*$"
)

OnText = Callable[[str], None]


@dataclass
class Visit:
    """What is held between questions: the window of latest turns, and the items of someone with no name."""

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
        self._store, self._line, self._actor, self._visit = store, line, actor, visit
        self._model = None if line.withheld else model  # a model would diagnose from the alarms by itself
        self.model_name = model.name if model else None

    def answer(self, question: str, on_text: OnText | None = None) -> Reply:
        """Answer a question, write the ledger and the person's memory, and leave the new window in the visit.

        `on_text` gets a model's whole checked text so far, each time it grows. The `Reply` may replace that text.
        """
        question = PASTED_KEY.sub("[key]", checked_text(question, "question", MAX_QUESTION_CHARS, required=True))
        line, preferences = self._line, self.preferences()
        reply = self._reply(question, preferences, on_text)
        with self._store.database.write():
            for call in reply.calls:
                self._store.ledger.count(RunKey(line.name, line.run), line.now_t, call)
            self.save(preferences)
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

    def _reply(self, question: str, preferences: Preferences, on_text: OnText | None) -> Reply:
        """Guardrails come first, then requests about preferences, and then an answer."""
        if escalation := self._accepted_offer(question):
            return self._escalate(Reply(ReplyType.ESCALATED, "I have passed this to a reviewer."), escalation)
        match = screen(question)
        if match and match.stops:
            return self._stop(match, question)
        outcome = carry_out(question, preferences)
        self._drop_forgotten(preferences)
        built = draft(question, self._visit.turns, self._line, preferences)
        if outcome and not (outcome.may_also_ask and built.steps):
            reply = Reply(ReplyType.ANSWERED, outcome.reply, stored=outcome.stored)
            if not outcome.erased:  # the request names what it erased
                self._keep(question, reply, preferences)
            return reply
        reply = self._best_answer(question, built, preferences, on_text)
        stored = outcome.stored if outcome else ()
        reply = replace(reply, stored=(*stored, *filter(None, map(preferences.learn, reply.trace))))
        offer = None
        if match:
            offer = match.rule.reason
            reply = replace(reply, text=f"{reply.text}\n{match.rule.reply} {OFFER}", rule=match.why)
        elif not (reply.by_model or built.answered):
            offer = escalations.UNANSWERED
            reply = replace(reply, text=f"{reply.text}\n{OFFER}")
        self._keep(question, reply, preferences, offer, built.query)
        return self._escalate_if_unexplained(reply)

    def _accepted_offer(self, message: str) -> Escalation | None:
        """The ticket that the last reply offered, if this message says yes. An offer stands for one message."""
        turns = self._visit.turns
        if not turns or not (reason := turns[-1].offered_ticket):
            return None
        turns[-1] = replace(turns[-1], offered_ticket=None)
        return escalations.on_request(reason, turns[-1].question) if has(ACCEPTS, plain(message)) else None

    def _stop(self, match: RuleMatch, question: str) -> Reply:
        """Give a guardrail's reply. Neither it nor the message enters the window, so neither reaches a prompt."""
        if match.rule.action is RuleAction.REFUSE:
            return Reply(ReplyType.REFUSED, match.rule.reply, rule=match.why)
        reply = Reply(ReplyType.ESCALATED, match.rule.reply, rule=match.why)
        return self._escalate(reply, escalations.of_rule(match, question))

    def _escalate(self, reply: Reply, escalation: Escalation) -> Reply:
        return _with_ticket(reply, escalation, self._open_ticket(escalation))

    def _escalate_if_unexplained(self, reply: Reply) -> Reply:
        if not reply.trace or self._line.history.is_a_plant:
            return reply
        escalation = escalations.of_unexplained(self._line)
        if escalation is None:
            return reply
        ticket = self._open_ticket(escalation)
        told = replace(reply, text=f"{reply.text}\nThis is serious and I cannot name the cause, so a person must look.")
        return _with_ticket(told, escalation, ticket) if ticket.closed_at is None else reply

    def _best_answer(self, question: str, built: Draft, preferences: Preferences, on_text: OnText | None) -> Reply:
        """The model's answer, or the built-in one if there is no model or it fails."""
        steps = built.steps
        if self._model and not steps:
            steps = (toolbox.run(self._line, "query_history" if self._line.history.is_a_plant else "line_status", {}),)
        messages = first_prompt(question, self._visit.turns, preferences, steps)
        tokens = sum(map(tokens_in, messages)), estimate_tokens(built.text)
        own_call = Call(Purpose.CHAT, BUILT_IN, PlainPrompt(messages), built.text, *tokens, estimated=True, sent=False)
        own = Reply(ReplyType.ANSWERED, built.text, built.steps, calls=(own_call,), suggestions=built.suggestions)
        if self._model is None:
            return own
        loop = ModelLoop(self._model, self._line, on_text)
        try:
            text = loop.answer(messages)
        except CallFailed as failure:
            notice = f"{failure} The built-in answerer replied instead."
            return replace(own, trace=(*loop.steps, *built.steps), notice=notice, calls=(*loop.calls, own_call))
        return Reply(
            own.type,
            text,
            (*steps, *loop.steps),
            reasoner=self._model.name,
            notice=loop.notice,
            calls=tuple(loop.calls),
        )

    def _keep(
        self,
        question: str,
        reply: Reply,
        preferences: Preferences,
        offer: str | None = None,
        query: HistoryQuery | None = None,
    ) -> None:
        """Add a turn to the window."""
        findings = [step.finding for step in reply.trace]
        said = f"{question} {reply.text}"
        # A model may have reworded any note that it was shown.
        shown = [item.key for item in preferences.items if reply.by_model or item.text in " ".join(said.split())]
        turn = ChatTurn(
            question,
            reply.text,
            lookups=tuple(step.lookup for step in reply.trace),
            earlier=next((finding.earlier for finding in reversed(findings) if finding.earlier), None),
            offered_ticket=offer,
            forgettings=len(self._line.past.forgettings),
            notes=(*shown, *(finding.fact[0] for finding in findings if finding.fact)),
            query=query.arguments if query else None,
        )
        self._visit.turns = [*self._visit.turns, turn][-WINDOW_TURNS:]

    def _drop_forgotten(self, preferences: Preferences) -> None:
        """Drop the turns that rest on something since forgotten, so that it cannot come back through the window."""
        notes, forgettings = {item.key for item in preferences.items}, len(self._line.past.forgettings)
        kept = (turn for turn in self._visit.turns if notes >= set(turn.notes))
        self._visit.turns = [turn for turn in kept if not turn.lookups or turn.forgettings == forgettings]

    def _load(self, owner: Owner) -> ItemCache:
        return ItemCache(owner, self._store.items.load(owner))

    def _open_ticket(self, escalation: Escalation) -> Ticket:
        store, line = (self._store, self._line.name) if escalation.incident else self._queue
        return store.tickets.open(line, self._actor.name, escalation, self._actor.browser)


def _with_ticket(reply: Reply, escalation: Escalation, ticket: Ticket) -> Reply:
    text = f"{reply.text}\nTicket {ticket.id} ({escalation.priority}) is waiting for a reviewer."
    return replace(reply, type=ReplyType.ESCALATED, text=text, ticket_id=ticket.id, escalation=escalation)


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
