"""Recorded alarm logs: reading a plant's export, and putting the agent's memory to work on it."""
