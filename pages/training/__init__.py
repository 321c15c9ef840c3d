"""The Training page, and a drill's part of the Live line page."""
