"""Simulated studies: a known embedding, artificial observers, the real fit and selection."""
