"""Similis: measure human perception from similarity judgments."""
