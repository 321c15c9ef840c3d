"""Perception: of a line's several events a second, the few things worth remembering."""

from agent.perception.observer import REMEMBERED_IDS, Perception

__all__ = ["REMEMBERED_IDS", "Perception"]
