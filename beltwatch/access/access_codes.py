"""Access codes: easy to read aloud and to type, and compared in constant time."""

import hashlib
import hmac
import secrets

ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # without the look-alikes 0, O, 1, I and L
MIN_CHARS = 6


def new_code() -> str:
    """A random code of about 40 bits, such as `K7QM-2XWD`."""
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(2))


def plain(code: str) -> str:
    """The code in capitals, without spaces and hyphens, which do not count."""
    return "".join(code.upper().replace("-", " ").split())


def digest(code: str) -> bytes:
    return hashlib.sha256(plain(code).encode(errors="replace")).digest()


def matches(typed: str, code: str) -> bool:
    return hmac.compare_digest(digest(typed), digest(code))
