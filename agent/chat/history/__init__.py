"""Queries over what has happened on a line or in a plant, and their answers in words."""
