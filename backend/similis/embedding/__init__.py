"""The choice model, and the ensembles of embeddings that are fitted under it."""
