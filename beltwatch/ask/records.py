"""The results of tools, and the replies that are made of them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field

from agent.ledger import BUILT_IN, Call
from beltwatch.store.records import Escalation, Lookup

Skip = Annotated[int, Field(ge=0, le=100_000, description="How many of the newest to pass over")]


class Length(StrEnum):
    """How long a person wants answers to be."""

    SHORT = "short"
    NORMAL = "normal"
    DETAILED = "detailed"


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool's result, in words that serve a person and a model alike. A longer answer shows more of it."""

    headline: str
    details: tuple[str, ...] = ()
    more: tuple[str, ...] = ()
    earlier: Lookup | None = None  # what "and before that?" would look up
    fact: tuple[str, str] | None = None  # the key and text of a measurement worth keeping; never a guess
    reading: str = ""  # how the question was read; even a short answer gives it

    def text(self, length: Length = Length.DETAILED) -> str:
        shown = {Length.SHORT: (), Length.NORMAL: self.details, Length.DETAILED: self.details + self.more}
        return "\n".join(filter(None, [self.headline, self.reading, *shown[length]]))


WITHHELD = ToolResult("The agent's diagnosis is withheld for this exercise. You can ask about alarms and signals.")


@dataclass(frozen=True, slots=True)
class TraceStep:
    """One call of a tool with its result, as a reply's trace shows it."""

    lookup: Lookup
    finding: ToolResult
    by: str = BUILT_IN  # who chose the tool

    def to_json(self) -> dict[str, Any]:
        lookup = self.lookup
        return {"tool": lookup.tool, "arguments": lookup.arguments, "result": self.finding.text(), "by": self.by}


class ReplyType(StrEnum):
    ANSWERED = "answered"
    ESCALATED = "escalated"
    REFUSED = "refused"


@dataclass(frozen=True, slots=True)
class Reply:
    """The agent's reply to one message, and how it came about."""

    type: ReplyType
    text: str
    trace: tuple[TraceStep, ...] = ()
    stored: tuple[str, ...] = ()  # each change to the person's memory, in words
    reasoner: str = BUILT_IN
    notice: str | None = None  # why the model's answer is not the one shown, or what the model had to do without
    rule: str | None = None  # the guardrail that fired, and on which words
    ticket_id: int | None = None
    escalation: Escalation | None = None
    calls: tuple[Call, ...] = ()
    suggestions: tuple[str, ...] = ()  # the nearest questions, where this one was not understood

    @property
    def by_model(self) -> bool:
        """Whether a model wrote the text. The last call is the one that gave it."""
        return bool(self.calls) and self.calls[-1].sent

    @property
    def what_was_stored(self) -> str:
        kept = list(self.stored)
        if self.ticket_id:
            kept.append(f"ticket {self.ticket_id}")
        return f"Stored: {'; '.join(kept).rstrip('.') or 'nothing'}."

    def to_json(self) -> dict[str, Any]:
        """The public form, as `ask --json` prints it."""
        body = {
            "type": self.type,
            "reply": self.text,
            "trace": [step.to_json() for step in self.trace],
            "memory_updated": bool(self.stored),
            "stored": list(self.stored),
            "reasoner": self.reasoner,
            "fallback": None if self.by_model else self.notice,
            "notice": self.notice if self.by_model else None,
            "rule": self.rule,
            "suggestions": list(self.suggestions),
        }
        if not self.escalation:
            return body
        return body | {
            "ticket_id": self.ticket_id,
            "reason": self.escalation.reason,
            "priority": self.escalation.priority,
        }
