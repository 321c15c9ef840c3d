"""Which addresses count as this computer alone, and which requests may go without sign-in."""

from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr

HOME = frozenset({"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"})
EVERYWHERE = frozenset({None, "", "0.0.0.0", "::"})
FORWARDING = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-connecting-ip", "true-client-ip")

PROXIED = (
    "This request came through a proxy, and Beltwatch is running without sign-in, which is for one person on this "
    "computer alone. Start it with --sign-in to share it."
)
FOREIGN = (
    "Without sign-in Beltwatch answers only at 127.0.0.1 or localhost. "
    "Use one of those, or start it with --sign-in to share it."
)
CROSS_SITE = "This request came from another site's page. A proxy in front must pass on the Host header."


def is_home(address: str | None) -> bool:
    return (address or "").lower() in HOME


def refusal_alone(headers: Mapping[str, str], client: str | None) -> str | None:
    """Why a request may not have every role without signing in. Header names are in lower case."""
    if any(name.startswith(FORWARDING) for name in headers):
        return PROXIED
    host, origin = headers.get("host", ""), headers.get("origin")
    if not is_home(_hostname(f"//{host}")) or not is_home(client):
        return FOREIGN
    # A proxy that adds no header and rewrites Host still shows in the browser's Origin.
    return PROXIED if origin is not None and origin.partition("://")[2].lower() != host.lower() else None


def refusal_shared(headers: Mapping[str, str]) -> str | None:
    """Another site's page must not act with a visitor's cookie."""
    origin = headers.get("origin")
    hosts = {_hostname(f"//{headers.get(name, '')}") for name in ("host", "x-forwarded-host")} - {None}
    return CROSS_SITE if origin is not None and _hostname(origin) not in hosts else None


def join_url(browser_url: str, address: str | None) -> str:
    """Where trainees should go: where the trainer is, unless only this computer knows it by that name."""
    url = urlsplit(browser_url)
    place = url.netloc
    if is_home(url.hostname) and address in EVERYWHERE and (own := _network_address()):
        place = f"{own}:{url.port}" if url.port else own
    return f"{url.scheme}://{place}/join"


def _network_address() -> str | None:
    """Read from the interfaces; nothing is sent. Containers' bridges usually have 172.x, so those come last."""
    found = [each.ip for adapter in ifaddr.get_adapters() for each in adapter.ips if isinstance(each.ip, str)]
    usable = [each for each in found if not (ip_address(each).is_loopback or ip_address(each).is_link_local)]
    return min(usable, key=lambda each: each.startswith("172."), default=None)


def _hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
