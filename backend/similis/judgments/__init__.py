"""Trials and judgments: their arrays, their tables and the files they come in."""
