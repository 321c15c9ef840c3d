"""The Live line page."""
