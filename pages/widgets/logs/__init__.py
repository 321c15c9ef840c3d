"""The parts of the Recorded logs page."""
