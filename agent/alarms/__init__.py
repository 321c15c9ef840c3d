"""Alarms as plants word them."""

from agent.alarms.assets import asset_key, catalogue_for, with_assets
from agent.alarms.reading import UNNAMED_EYE, Phrase, placed, read_alarm, reading_of, recognise

__all__ = [
    "UNNAMED_EYE",
    "Phrase",
    "asset_key",
    "catalogue_for",
    "placed",
    "read_alarm",
    "reading_of",
    "recognise",
    "with_assets",
]
