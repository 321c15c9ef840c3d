"""Scoring memory strategies against the simulator's truth. No model is a judge."""
