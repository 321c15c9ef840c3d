"""The memory strategies by name."""

from agent.memory.strategies.base import Strategy
from agent.memory.strategies.layered import Layered
from agent.memory.strategies.plain import Full, NoMemory, Window
from agent.memory.strategies.summary import Summary
from agent.memory.strategies.vector import Similar

STRATEGIES: dict[str, type[Strategy]] = {
    "none": NoMemory,
    "full": Full,
    "window": Window,
    "summary": Summary,
    "vector": Similar,
    "layered": Layered,
}
