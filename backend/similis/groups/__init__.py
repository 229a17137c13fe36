"""How groups of people differ: their weights on shared dimensions, and a test of that."""
