"""The text of every site file that a run has run under, and which of them the server uses."""

from hashlib import sha256

import sqlalchemy as sa

from beltwatch.store.part import StorePart
from beltwatch.store.tables import keys, runs, sites

CHOSEN = "site"


class Sites(StorePart):
    """Site files by their digests. An empty text stands for the built-in line."""

    def keep(self, text: str) -> str | None:
        """Store a site file if it is new, and return its digest."""
        if not text:
            return None
        digest = sha256(text.encode(errors="replace")).hexdigest()
        self._execute(self._insert_if_new(sites, digest=digest, text=text))
        return digest

    def of_line(self, line: str) -> list[str]:
        """Return each site file that a line has run under, that of its latest run first."""
        used = sa.select(runs.c.site, sa.func.max(runs.c.run).label("last")).where(runs.c.line == line)
        latest = used.group_by(runs.c.site).subquery()
        query = sa.select(sites.c.text).select_from(latest.outerjoin(sites, sites.c.digest == latest.c.site))
        return [text or "" for text in self._scalars(query.order_by(latest.c.last.desc()))]

    def of_run(self, line: str, run: int) -> str:
        query = sa.select(sites.c.text).join(runs, runs.c.site == sites.c.digest)
        return self._scalar(query.where(runs.c.line == line, runs.c.run == run)) or ""

    def chosen(self) -> str:
        """Return the site file that a trainer has uploaded for the server."""
        query = sa.select(sites.c.text).join(keys, keys.c.value == sites.c.digest).where(keys.c.name == CHOSEN)
        return self._scalar(query) or ""

    def choose(self, text: str) -> None:
        with self._database.write() as connection:
            connection.execute(keys.delete().where(keys.c.name == CHOSEN))
            if digest := self.keep(text):
                connection.execute(keys.insert().values(name=CHOSEN, value=digest))
