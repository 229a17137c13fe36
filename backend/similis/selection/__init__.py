"""Choosing the trials that are worth asking next."""
