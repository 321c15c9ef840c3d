"""The Alarm history page."""
