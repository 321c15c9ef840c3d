"""A plant's recorded alarms: their analysis and its report."""
