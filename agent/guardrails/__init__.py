"""Rules on what people ask and what models say. They match English wording, and are not a safety function."""

from agent.guardrails.rules import RULES, Rule, RuleAction, RuleMatch, screen, unsafe_advice

__all__ = ["RULES", "Rule", "RuleAction", "RuleMatch", "screen", "unsafe_advice"]
