"""The Plant history page."""
