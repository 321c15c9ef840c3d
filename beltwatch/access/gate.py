"""Signing in: an access code is exchanged for a signed pass, which gives its holder roles."""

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
    """The contents of the sign-in cookie. Its holder can read it but cannot alter it."""

    id: str
    name: str
    kind: str  # a role, or TRAINEE
    stamp: str  # stands for the code that was given, so that changing a code ends its passes
    browser: str
    expires_at: float
    line: str = ""  # the holder's own line, if they are a trainee


class Seating(Protocol):
    """What the gate needs to know of the class: its code, and who has which line."""

    @property
    def code(self) -> str | None:
        """The code of the class in progress, if any."""

    def owner_of(self, code: str) -> Person | None:
        """The person whose personal code this is, if any."""

    def join(self, name: str, browser: str, person: Person | None = None) -> Seat: ...

    def trainee_at(self, line: str, browser: str) -> Actor | None: ...

    def in_exam(self, line: str) -> bool: ...

    def shared_lines(self) -> list[str]: ...


class Gate:
    """Issues passes for access codes, and checks them. Any thread may use it."""

    def __init__(self, settings: Settings, stored: Classes, seating: Seating) -> None:
        self.required = settings.sign_in
        key = stored.signing_key()
        # Browsers share cookies between the ports of one host, so each store's have a name of their own.
        self.cookie = f"beltwatch_{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        self._key, self._stored, self._seating = key.encode(), stored, seating
        self._signer = URLSafeSerializer(key, salt="pass", signer_kwargs={"digest_method": hashlib.sha256})
        self._preset = _preset_codes(settings)
        for role, code in self._preset.items():
            if person := seating.owner_of(code):
                raise BadInput(f"BELTWATCH_{role.upper()}_CODE is the personal code of {person.name}. Choose another.")
        self._codes = {role: self._preset.get(role) or access_codes.new_code() for role in Role}
        self._attempts, self._lock = Attempts(), threading.Lock()
        self._signed_out = stored.signed_out()

    @property
    def shared_codes(self) -> list[str]:
        """The codes of the roles and of the class. They are tried first, so none can be a personal code."""
        return [*self._codes.values(), *filter(None, [self._seating.code])]

    def announcement(self) -> str:
        """The access codes, for the terminal. A preset code is not repeated, since the output may be kept in a log."""
        lines = ["Sign-in is required. Access codes:"]
        for role, code in self._codes.items():
            shown = f"as in BELTWATCH_{role.upper()}_CODE" if role in self._preset else code
            lines.append(f"  {role:9} {shown}")
        return "\n".join(lines)

    def sign_in(self, name: str, code: str, address: str, browser: str) -> str:
        """Return the cookie for the role that the code opens. The class code, or a personal one, gives a line too.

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
        """End a pass for good, also in tabs that are still open and after a restart."""
        self._signed_out.add(held.id)
        self._stored.sign_out(held.id, held.expires_at)

    def read(self, cookie: str | None) -> Pass | None:
        """The pass in a cookie, or None if we did not sign it or it has ended."""
        try:
            held = Pass(**self._signer.loads(cookie or ""))
        except (BadData, TypeError):
            return None
        return held if self.actor(held) else None

    def actor(self, held: Pass) -> Actor | None:
        """The holder's name and present roles, or None if the pass has ended. Ask for each action: partners change."""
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
        """The codes that are accepted now, by the kind of pass that they give."""
        codes: dict[str, str] = {}
        if self.required:
            codes.update(self._codes.items())
        if class_code := self._seating.code:
            codes[TRAINEE] = class_code
        return codes

    def _stamp(self, code: str) -> str:
        return hmac.digest(self._key, access_codes.digest(code), "sha256").hex()[:16]


def _preset_codes(settings: Settings) -> dict[Role, str]:
    """The codes given in the settings. Raises `BadInput` if one is too short or is used twice."""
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
