"""The parts of the page of plants' histories."""
