"""From settings to a model's client."""

from collections.abc import Callable
from urllib.parse import urlsplit

from agent.client import Endpoint, ModelClient
from agent.client.records import OPENAI_URL
from agent.ledger import CallFailed
from agent.reasoners import REASONERS
from beltwatch.errors import BadInput, StoreError, checked_text
from beltwatch.settings import Settings

MAX_NAME_CHARS = 200


def connect(settings: Settings, name: str, spent_today: Callable[[], int] = lambda: 0) -> ModelClient:
    """Return a model's client, without calling it. Its daily cap counts its own calls, or `spent_today` if more."""

    def spent() -> int:
        try:
            return spent_today()
        except StoreError as error:
            raise CallFailed(f"The daily token cap could not be checked. {error}") from error

    name = " ".join(checked_text(name, "model name", MAX_NAME_CHARS, required=True).split())
    if name in REASONERS:
        raise BadInput(f"{name!r} is not a model: name no model to use the built-in reasoner.")
    return ModelClient(
        name,
        _endpoint(settings, name),
        embedding_model=settings.embedding_model,
        daily_tokens=settings.daily_tokens,
        spent_today=spent,
    )


def _endpoint(settings: Settings, name: str) -> Endpoint:
    """Return the server in the settings. No error quotes the key, or the address, which may hold one."""
    key = settings.openai_api_key.get_secret_value().strip() if settings.openai_api_key else ""
    url = (settings.openai_base_url or "").strip()
    if not key and not url:
        raise BadInput(f"The model {name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server that takes no key.")
    if not (key.isascii() and key.isprintable()):
        raise BadInput("OPENAI_API_KEY holds a character that no key has; copy it again.")
    if url and not _is_web_address(url):
        raise BadInput("OPENAI_BASE_URL is not an address like http://localhost:11434/v1.")
    return Endpoint(
        url or OPENAI_URL, key or None, settings.model_timeout_s, shell_headers=not settings.server_from_dotenv
    )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        named = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return named and url.isprintable() and " " not in url
