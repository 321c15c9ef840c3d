"""Where people decide advisories and annotate alarms. Nothing here can reach a line: approval moves nothing."""

from agent.catalogue import Catalogue
from beltwatch.access.roles import Action, Actor, permit
from beltwatch.errors import BadInput, BeltwatchError, checked_text
from beltwatch.store import Store
from beltwatch.store.advisories import UNDECIDED
from beltwatch.store.records import Advisory, Status
from beltwatch.store.tables import now

MAX_NOTE_CHARS = 2_000


class AlreadyDecided(BeltwatchError):
    """The message says who got there first, or what replaced the advisory."""


class ReviewDesk:
    """Each method returns only once its change is stored, and giving it twice changes nothing more."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store, self._causes = store, catalogue.causes

    def approve(self, actor: Actor, advisory_id: int, note: str = "") -> Advisory:
        return self._decide(actor, advisory_id, Status.APPROVED, checked_text(note, "note", MAX_NOTE_CHARS), None)

    def reject(self, actor: Actor, advisory_id: int, reason: str, cause: str | None = None) -> Advisory:
        if cause is not None and cause not in self._causes:
            raise BadInput(f"{cause[:60]!r} is no known cause; choose {', '.join(self._causes)}.")
        reason = checked_text(reason, "reason for rejecting", MAX_NOTE_CHARS, required=True)
        return self._decide(actor, advisory_id, Status.REJECTED, reason, cause)

    def withdraw(self, actor: Actor, advisory_id: int, reason: str) -> Advisory:
        """Take a decision back. The advisory waits again, and what the decision taught is unlearned."""
        reason = checked_text(reason, "reason for withdrawing", MAX_NOTE_CHARS, required=True)
        store = self._store
        with store.database.write():
            advisory = store.advisories.get(advisory_id, lock=True)
            role = permit(_named(actor), Action.DECIDE, advisory.line)
            if advisory.decided_by is None:
                raise BadInput(f"Advisory {advisory_id} is {advisory.status}: there is no decision to withdraw.")
            status = Status.SUPERSEDED if advisory.replaced_by or advisory.abandoned else Status.WAITING
            store.advisories.update(advisory_id, status=status, **UNDECIDED)
            store.audit.add(advisory.line, actor.name, role, "withdrawn", reason, advisory_id)
            store.lines.revise(advisory.line)
            return store.advisories.get(advisory_id)

    def tick(self, actor: Actor, advisory_id: int, step: int, done: bool) -> None:
        """Mark a step of an approved checklist."""
        with self._store.database.write():
            advisory = self._store.advisories.get(advisory_id, lock=True)
            permit(actor, Action.OPERATE, advisory.line)
            if advisory.status is not Status.APPROVED:
                raise BadInput(f"Advisory {advisory_id} is not approved, so its steps are not to be carried out.")
            if not 0 <= step < len(advisory.advice.steps):
                raise BadInput(f"Advisory {advisory_id} has no step {step + 1}.")
            steps = {*advisory.done_steps, step} if done else set(advisory.done_steps) - {step}
            self._store.advisories.update(advisory_id, done_steps=sorted(steps))

    def note_alarm(self, actor: Actor, alarm_id: int, text: str) -> None:
        text = checked_text(text, "note", MAX_NOTE_CHARS, required=True)
        line = self._store.alarms.line_of(alarm_id)
        role = permit(actor, Action.OPERATE, line)
        self._store.alarms.add_note(alarm_id, actor.name or role, text, self._store.lines.get(line).t)

    def _decide(self, actor: Actor, advisory_id: int, status: Status, reason: str, cause: str | None) -> Advisory:
        store = self._store
        with store.database.write():
            advisory = store.advisories.get(advisory_id, lock=True)
            role = permit(_named(actor), Action.DECIDE, advisory.line)
            if cause == advisory.advice.cause:
                raise BadInput(f"Advisory {advisory_id} already says {cause}: approve it, or name another cause.")
            decision = {"status": status, "decided_by": actor.name, "reason": reason, "true_cause": cause}
            if all(getattr(advisory, name) == value for name, value in decision.items()):
                return advisory
            if advisory.status is not Status.WAITING:
                raise AlreadyDecided(_too_late(advisory))
            store.advisories.update(advisory_id, decided_at=now(), **decision)
            why = f"{reason} (true cause: {cause})" if cause else reason
            store.audit.add(advisory.line, actor.name, role, status, why, advisory_id)
            store.lines.revise(advisory.line)
            return store.advisories.get(advisory_id)


def _named(actor: Actor) -> Actor:
    if not actor.name:
        raise BadInput("A decision needs the name of the person who makes it.")
    return actor


def _too_late(advisory: Advisory) -> str:
    if advisory.abandoned:
        return f"The line was rewound to before advisory {advisory.id}, so there is nothing to decide."
    if advisory.decided_at is None:
        return f"The diagnosis changed: advisory {advisory.id} was superseded by {advisory.replaced_by}. Read that one."
    when = f"{advisory.decided_at:%Y-%m-%d %H:%M:%S} UTC"
    return f"Advisory {advisory.id} was already {advisory.status} by {advisory.decided_by} at {when}."
