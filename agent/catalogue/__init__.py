"""The faults that the agent knows: what each looks like, what settles it and what to do about it."""

from agent.catalogue.causes import CATALOGUE, Cause

__all__ = ["CATALOGUE", "Cause"]
