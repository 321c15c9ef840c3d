"""Drills, their debriefs, and the class."""
