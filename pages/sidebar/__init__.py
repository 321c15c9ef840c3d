"""The sidebar that every page has."""
