"""Which sessions carry information: checks that follow from a trial's shape, and from a model."""

MIN_SESSIONS = 5
"""How many sessions a model must predict before it may judge another."""
