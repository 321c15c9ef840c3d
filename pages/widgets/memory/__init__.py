"""The tabs of the Memory page."""
