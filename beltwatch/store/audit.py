"""The audit trail: who, when, what and why. The database itself refuses to change a row."""

import sqlalchemy as sa

from beltwatch.store.lines import Lines, RunKey
from beltwatch.store.part import StorePart
from beltwatch.store.queries import equals
from beltwatch.store.records import AuditEntry
from beltwatch.store.tables import audit, now


class Audit(StorePart):
    def add(self, line: str, actor: str, role: str, action: str, reason: str = "", advisory: int | None = None) -> None:
        """Add an entry, dated by the wall clock and by the line's latest run and time."""
        with self._database.write() as connection:
            record = Lines(self._database).get(line)
            values = {"actor": actor, "role": role, "action": action, "reason": reason, "advisory": advisory}
            connection.execute(audit.insert().values(**RunKey(line, record.run).at(record.t), at=now(), **values))

    def entries(
        self, line: str | None = None, advisory: int | None = None, limit: int | None = None
    ) -> list[AuditEntry]:
        """Return the latest `limit` entries, oldest first."""
        query = sa.select(audit).where(equals(audit.c.line, line), equals(audit.c.advisory, advisory))
        return self._decoded(AuditEntry, query.order_by(audit.c.id.desc()).limit(limit))[::-1]
