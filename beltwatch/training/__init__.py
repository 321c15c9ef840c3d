"""Drills and their debriefs, assessments, the class, and each person's record."""
