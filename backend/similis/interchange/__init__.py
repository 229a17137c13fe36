"""Judgments and embeddings in the layouts that other tools take."""
