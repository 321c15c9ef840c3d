"""The tabs of the Training page, and the drill's part of the live page."""
