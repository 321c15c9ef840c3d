"""Perception: of a line's several events a second, the few things worth remembering."""

from agent.perception.observer import Perception

__all__ = ["Perception"]
