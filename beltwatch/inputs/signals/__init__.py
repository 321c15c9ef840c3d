"""A historian's export: which of its tags are which signals, and their samples as events."""
