"""Ishihara-style plates after HueManity (arXiv 2506.03194), for people and for models."""
