"""One plain call through a model's client."""

import pytest

from agent.client import Request
from agent.ledger import CallFailed, PlainPrompt, Purpose

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How is the line?"}]
TOOLS = [{"type": "function", "function": {"name": "line_status", "parameters": {"type": "object"}}}]


def ask(client, **options):
    return client.complete(Request(Purpose.CHAT, PlainPrompt(MESSAGES), 100, **options))


def failure_of(client, **options):
    with pytest.raises(CallFailed) as raised:
        ask(client, **options)
    return raised.value
