"""Rules on what people ask and what models say. They match English wording, and are not a safety function."""

from agent.guardrails.rules import RULES, Action, Rule, Ruling, screen, unsafe_advice

__all__ = ["RULES", "Action", "Rule", "Ruling", "screen", "unsafe_advice"]
