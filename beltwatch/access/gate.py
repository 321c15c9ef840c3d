"""Access codes in, signed passes out; and what the holder of a pass may do now."""

import hashlib
import hmac
import secrets
import threading
import time
from dataclasses import asdict, dataclass
from typing import Protocol

from itsdangerous import BadData, URLSafeSerializer

from beltwatch.access import access_codes
from beltwatch.access.attempts import Attempts
from beltwatch.access.roles import Actor, Role
from beltwatch.errors import BadInput, NotAllowed
from beltwatch.settings import Settings
from beltwatch.store.classes import Classes
from beltwatch.store.records import Person, Seat

PASS_LASTS_S = 12 * 3600
TRAINEE = "trainee"
IN_EXAM = "This is closed until the exam has ended."


@dataclass(frozen=True, slots=True)
class Pass:
    """What the cookie holds. It can be read but not altered."""

    id: str
    name: str
    kind: str  # a role, or TRAINEE
    stamp: str  # stands for the code that was given, so that changing a code ends its passes
    browser: str
    expires_at: float
    line: str = ""  # a trainee's


class Seating(Protocol):
    """Who has which line."""

    @property
    def code(self) -> str | None:
        """That of the class in progress."""

    def owner_of(self, code: str) -> Person | None:
        """Whose personal code this is."""

    def join(self, name: str, browser: str, person: Person | None = None) -> Seat: ...

    def trainee_at(self, line: str, browser: str) -> Actor | None: ...

    def in_exam(self, line: str) -> bool: ...

    def shared_lines(self) -> list[str]: ...


class Gate:
    """Any thread may use it."""

    def __init__(self, settings: Settings, stored: Classes, seating: Seating) -> None:
        self.required, key = settings.sign_in, stored.signing_key()
        # Browsers share cookies between the ports of one host, so each store's have a name of their own.
        self.cookie = f"beltwatch_{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        self._key, self._stored, self._seating = key.encode(), stored, seating
        self._signer = URLSafeSerializer(key, salt="pass", signer_kwargs={"digest_method": hashlib.sha256})
        self._preset = _preset_codes(settings)
        self._codes = {role: self._preset.get(role) or access_codes.new_code() for role in Role}
        self._attempts, self._lock = Attempts(), threading.Lock()
        self._signed_out = stored.signed_out()

    def announcement(self) -> str:
        """For the terminal. A preset code is not repeated, since the output may be kept in a log."""
        shown = {
            role: f"as in BELTWATCH_{role.upper()}_CODE" if role in self._preset else code
            for role, code in self._codes.items()
        }
        return "\n".join(
            ["Sign-in is required. Access codes:", *(f"  {role:9} {code}" for role, code in shown.items())]
        )

    def sign_in(self, name: str, code: str, address: str, browser: str) -> str:
        """The cookie for whichever role the code opens. The class code, or a personal one, gives a line too.

        Raises `BeltwatchError`.
        """
        name, line = Actor(name).name, ""
        with self._lock:
            self._attempts.check(address)
            opened = [(kind, right) for kind, right in self._open_codes().items() if access_codes.matches(code, right)]
            person = None if opened else self._seating.owner_of(code)
            if not (opened or person):
                self._attempts.failed(address)
                raise NotAllowed("That code is not right.")
        if not (name or person):
            raise BadInput("Give your name: it is recorded with what you do.")
        kind, right = opened[0] if opened else (TRAINEE, self._seating.code or "")
        if kind == TRAINEE:
            seat = self._seating.join(name, browser, person)
            name, line = seat.trainee, seat.line
        issued = Pass(secrets.token_hex(8), name, kind, self._stamp(right), browser, time.time() + PASS_LASTS_S, line)
        return self._signer.dumps(asdict(issued))

    def sign_out(self, held: Pass) -> None:
        """It also ends the pass in tabs that are still open, and after a restart."""
        self._signed_out.add(held.id)
        self._stored.sign_out(held.id, held.expires_at)

    def read(self, cookie: str | None) -> Pass | None:
        """None unless it is ours and still good."""
        try:
            held = Pass(**self._signer.loads(cookie or ""))
        except (BadData, TypeError):
            return None
        return held if self.actor(held) else None

    def actor(self, held: Pass) -> Actor | None:
        """Asked afresh for each action, since classes end and partners change."""
        code = self._open_codes().get(held.kind)
        if not code or held.stamp != self._stamp(code) or held.id in self._signed_out or time.time() > held.expires_at:
            return None
        if held.kind == TRAINEE:
            return self._seating.trainee_at(held.line, held.browser)
        if held.kind == Role.OPERATOR:
            posts = frozenset((Role.OPERATOR, line) for line in self._seating.shared_lines())
            return Actor(held.name, frozenset(), posts, held.browser)
        return Actor(held.name, frozenset({Role(held.kind)}), browser=held.browser)

    def in_exam(self, held: Pass) -> bool:
        return held.kind == TRAINEE and self._seating.in_exam(held.line)

    def _open_codes(self) -> dict[str, str]:
        class_code = self._seating.code
        by_role: dict[str, str] = {role: code for role, code in self._codes.items() if self.required}
        return by_role | ({TRAINEE: class_code} if class_code else {})

    def _stamp(self, code: str) -> str:
        return hmac.digest(self._key, access_codes.digest(code), "sha256").hex()[:16]


def _preset_codes(settings: Settings) -> dict[Role, str]:
    preset: dict[Role, str] = {}
    for role in Role:
        if secret := getattr(settings, f"{role}_code"):
            code, setting = secret.get_secret_value(), f"BELTWATCH_{role.upper()}_CODE"
            if len(access_codes.plain(code)) < access_codes.MIN_CHARS:
                raise BadInput(
                    f"{setting} needs at least {access_codes.MIN_CHARS} characters besides spaces and hyphens."
                )
            if any(access_codes.matches(code, other) for other in preset.values()):
                raise BadInput(f"{setting} is the same as another role's code; each role needs its own.")
            preset[role] = code
    return preset
