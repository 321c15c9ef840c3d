"""Incidents: finding them in a conveyor's events, their downtime, and the evidence that each one holds."""
