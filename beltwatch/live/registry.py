"""The lines that this server is running."""

import threading

from beltwatch.access.roles import Actor
from beltwatch.errors import BadInput
from beltwatch.live.controls import UseSite
from beltwatch.live.line import LiveLine
from beltwatch.settings import Settings
from beltwatch.site import Site
from beltwatch.store import Store

MAX_LINES = 40


class LineRegistry:
    """Starts, finds and stops lines by name. Any thread may use it."""

    def __init__(self, store: Store, site: Site, settings: Settings) -> None:
        self._store, self.site, self._settings = store, site, settings
        self._lines: dict[str, LiveLine] = {}  # replaced and never changed, so that readers need no lock
        self._lock = threading.Lock()

    @property
    def lines(self) -> list[LiveLine]:
        return list(self._lines.values())

    def find(self, name: str) -> LiveLine | None:
        return self._lines.get(name)

    def line(self, name: str) -> LiveLine:
        if (line := self.find(name)) is None:
            raise BadInput(f"There is no line {name[:60]!r} on this server.")
        return line

    def start(self, name: str, trainee: str = "") -> LiveLine:
        """Start the line, unless it is running.

        A trainee's line begins with the built-in reasoner, so that a class spends nothing until it is told to.
        """
        settings = self._settings.model_copy(update={"model": None}) if trainee else self._settings
        with self._lock:
            if name not in self._lines:
                if len(self._lines) >= MAX_LINES:
                    raise BadInput(f"This server already runs {MAX_LINES} lines, which is its limit.")
                self._lines = self._lines | {name: LiveLine(self._store, self.site, name, settings, trainee)}
            return self._lines[name]

    def use_site(self, actor: Actor, site: Site) -> None:
        """Change every line to this site, or none if one refuses. The choice is stored, and outlasts a restart."""
        with self._lock:
            for line in self.lines:
                try:
                    line.check_site(site)
                except BadInput as error:
                    raise BadInput(f"{line.name}: {error}") from error
            self._store.sites.choose(site.text)
            self.site = site
            for line in self.lines:
                line.submit(actor, UseSite(site.name, site))

    def stop(self, *names: str) -> None:
        with self._lock:
            leaving = [line for name, line in self._lines.items() if name in names]
            self._lines = {name: line for name, line in self._lines.items() if name not in names}
            for line in leaving:
                line.close()
