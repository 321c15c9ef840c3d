"""The one normaliser and the one matcher of words. Alarms, guardrails, questions and logs each bring a table."""

from agent.words.matching import Vocabulary, any_of, whole_words, wildcard
from agent.words.normalising import Rewrites, fold, normalise

__all__ = ["Rewrites", "Vocabulary", "any_of", "fold", "normalise", "whole_words", "wildcard"]
