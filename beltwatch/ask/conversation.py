"""One person's conversation: guardrails first, then preferences, then an answer, then what is kept of it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from agent.client import ModelClient
from agent.client.records import tokens_in
from agent.guardrails import RuleAction, RuleMatch, screen
from agent.ledger import BUILT_IN, Call, CallFailed, PlainPrompt, Purpose
from agent.tokens import estimate_tokens
from beltwatch.ask import escalations
from beltwatch.ask.builtin import Draft, draft
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.loop import ModelLoop, first_prompt
from beltwatch.ask.preferences import Preferences, carry_out
from beltwatch.ask.records import Reply, ReplyType
from beltwatch.ask.tools import toolbox
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import has, plain
from beltwatch.store.records import ChatTurn, Escalation

WINDOW_TURNS = 8
OFFER = 'If you would like a person to look at this, say "yes" and I will open a ticket.'
ACCEPTS = (
    r"^(yes|yeah|yep|y|sure|please|please do|do it|go ahead)( ,)?( please| do| do it| open (one|it|a ticket)| thanks)*$"
)

OnText = Callable[[str], None]
OpenTicket = Callable[[Escalation], tuple[int, bool]]  # gives its id, and whether it is still open


class Conversation:
    """One person's conversation. `turns` is its window, the latest turns, which the caller keeps between questions."""

    def __init__(
        self,
        line: StoredLine,
        preferences: Preferences,
        open_ticket: OpenTicket,
        turns: Iterable[ChatTurn] = (),
        model: ModelClient | None = None,
    ) -> None:
        self.turns = list(turns)
        self._line, self._preferences, self._open_ticket = line, preferences, open_ticket
        self._model = None if line.withheld else model  # a model would diagnose from the alarms by itself

    def ask(self, question: str, on_text: OnText | None = None) -> Reply:
        """Reply to one message.

        `on_text` gets a model's whole checked text so far, each time it grows. The `Reply` may replace that text.
        """
        if escalation := self._accepted_offer(question):
            return self._escalate(Reply(ReplyType.ESCALATED, "I have passed this to a reviewer."), escalation)
        match = screen(question)
        if match and match.stops:
            return self._stop(match, question)
        outcome = carry_out(question, self._preferences)
        self._drop_forgotten()
        built = draft(question, self.turns, self._line, self._preferences)
        if outcome and not (outcome.may_also_ask and built.steps):
            reply = Reply(ReplyType.ANSWERED, outcome.reply, stored=outcome.stored)
            if not outcome.erased:  # the request names what it erased
                self._keep(question, reply, None)
            return reply
        reply = self._answer(question, built, on_text)
        stored = outcome.stored if outcome else ()
        reply = replace(reply, stored=(*stored, *filter(None, map(self._preferences.learn, reply.trace))))
        offer = None
        if match:
            offer = match.rule.reason
            reply = replace(reply, text=f"{reply.text}\n{match.rule.reply} {OFFER}", rule=match.why)
        elif not (reply.by_model or built.answered):
            offer = escalations.UNANSWERED
            reply = replace(reply, text=f"{reply.text}\n{OFFER}")
        self._keep(question, reply, offer, built.query)
        return self._escalate_if_unexplained(reply)

    def _accepted_offer(self, message: str) -> Escalation | None:
        """The ticket that the last reply offered, if this message says yes. An offer stands for one message."""
        if not self.turns or not (reason := self.turns[-1].offered_ticket):
            return None
        self.turns[-1] = replace(self.turns[-1], offered_ticket=None)
        return escalations.on_request(reason, self.turns[-1].question) if has(ACCEPTS, plain(message)) else None

    def _stop(self, match: RuleMatch, question: str) -> Reply:
        """Give a guardrail's reply. Neither it nor the message enters the window, so neither reaches a prompt."""
        if match.rule.action is RuleAction.REFUSE:
            return Reply(ReplyType.REFUSED, match.rule.reply, rule=match.why)
        reply = Reply(ReplyType.ESCALATED, match.rule.reply, rule=match.why)
        return self._escalate(reply, escalations.of_rule(match, question))

    def _escalate(self, reply: Reply, escalation: Escalation) -> Reply:
        return _with_ticket(reply, escalation, self._open_ticket(escalation)[0])

    def _escalate_if_unexplained(self, reply: Reply) -> Reply:
        if not reply.trace or self._line.history.is_a_plant:
            return reply
        escalation = escalations.of_unexplained(self._line)
        if escalation is None:
            return reply
        ticket_id, is_open = self._open_ticket(escalation)
        told = replace(reply, text=f"{reply.text}\nThis is serious and I cannot name the cause, so a person must look.")
        return _with_ticket(told, escalation, ticket_id) if is_open else reply

    def _answer(self, question: str, built: Draft, on_text: OnText | None) -> Reply:
        """The model's answer, or the built-in one if there is no model or it fails."""
        steps = built.steps
        if self._model and not steps:
            steps = (toolbox.run(self._line, "query_history" if self._line.history.is_a_plant else "line_status", {}),)
        messages = first_prompt(question, self.turns, self._preferences, steps)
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

    def _keep(self, question: str, reply: Reply, offer: str | None, query: HistoryQuery | None = None) -> None:
        """Add a turn to the window."""
        findings = [step.finding for step in reply.trace]
        said = f"{question} {reply.text}"
        # A model may have reworded any note that it was shown.
        shown = [item.key for item in self._preferences.items if reply.by_model or item.text in " ".join(said.split())]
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
        self.turns = [*self.turns, turn][-WINDOW_TURNS:]

    def _drop_forgotten(self) -> None:
        """Drop the turns that rest on something since forgotten, so that it cannot come back through the window."""
        notes, forgettings = {item.key for item in self._preferences.items}, len(self._line.past.forgettings)
        kept = (turn for turn in self.turns if notes >= set(turn.notes))
        self.turns = [turn for turn in kept if not turn.lookups or turn.forgettings == forgettings]


def _with_ticket(reply: Reply, escalation: Escalation, ticket_id: int) -> Reply:
    text = f"{reply.text}\nTicket {ticket_id} ({escalation.priority}) is waiting for a reviewer."
    return replace(reply, type=ReplyType.ESCALATED, text=text, ticket_id=ticket_id, escalation=escalation)
