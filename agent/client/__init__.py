"""Calls to an OpenAI-compatible server. The slow openai SDK is imported at the first call, not before."""

from agent.client.client import ModelClient, ModelStatus, Overflow
from agent.client.records import Completion, Endpoint, Request, ToolCall

__all__ = ["Completion", "Endpoint", "ModelClient", "ModelStatus", "Overflow", "Request", "ToolCall"]
