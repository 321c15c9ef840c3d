"""Checks on where a request comes from, and the address at which trainees can join."""

from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr

LOOPBACK = frozenset({"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"})
EVERYWHERE = frozenset({None, "", "0.0.0.0", "::"})
FORWARDING = ("forwarded", "via", "x-forwarded-", "x-real-ip", "x-original-", "cf-connecting-ip", "true-client-ip")
DEFAULT_PORTS = {"http": ":80", "https": ":443"}

PROXIED = (
    "This request came through a proxy, and Beltwatch is running without sign-in, which is for one person on this "
    "computer alone. Start it with --sign-in to share it."
)
FOREIGN = (
    "Without sign-in Beltwatch answers only at 127.0.0.1 or localhost. "
    "Use one of those, or start it with --sign-in to share it."
)
CROSS_SITE = "This request came from another site's page. A proxy in front must pass on the Host header, with its port."


def is_loopback(address: str | None) -> bool:
    """Whether this is one of the addresses that go without sign-in."""
    return (address or "").lower() in LOOPBACK


def refusal_without_sign_in(headers: Mapping[str, str], client: str | None) -> str | None:
    """Why this request may not have every role without signing in, or None. Header names are in lower case."""
    if any(name.startswith(FORWARDING) for name in headers):
        return PROXIED
    if not is_loopback(_hostname(headers.get("host", ""))) or not is_loopback(client):
        return FOREIGN
    # A proxy that adds no header and rewrites Host still shows in the browser's Origin.
    return None if is_same_origin(headers) else PROXIED


def is_same_origin(headers: Mapping[str, str]) -> bool:
    """Whether the request comes from one of our own pages, or from no page at all.

    The port counts, because browsers send our cookie from a page on any port of the same host.
    """
    if "origin" not in headers:
        return True
    scheme, _, page_host = headers["origin"].lower().partition("://")
    if scheme not in DEFAULT_PORTS or (scheme == "http" and headers.get("x-forwarded-proto") == "https"):
        return False
    own_hosts = [headers[name].lower() for name in ("host", "x-forwarded-host") if name in headers]
    return page_host in [host.removesuffix(DEFAULT_PORTS[scheme]) for host in own_hosts]


def join_url(browser_url: str, listening_on: str | None) -> str:
    """The URL for trainees: the trainer's own, with this computer's network address in place of a loopback one."""
    url = urlsplit(browser_url)
    host = url.netloc
    if is_loopback(url.hostname) and listening_on in EVERYWHERE and (address := _network_address()):
        host = f"{address}:{url.port}" if url.port else address
    return f"{url.scheme}://{host}/join"


def _network_address() -> str | None:
    """This computer's IPv4 address, read from its interfaces. Containers' bridges usually have 172.x, and come last."""
    addresses = [ip_address(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)]
    usable = [str(address) for address in addresses if not (address.is_loopback or address.is_link_local)]
    return min(usable, key=lambda address: address.startswith("172."), default=None)


def _hostname(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
