"""Alarms as plants word them."""

from agent.alarms.assets import with_assets
from agent.alarms.reading import UNNAMED_EYE, Phrase, placed, read_alarm, reading_of, recognise

__all__ = ["UNNAMED_EYE", "Phrase", "placed", "read_alarm", "reading_of", "recognise", "with_assets"]
