"""Scores networks against people, as section 6 of Roads & Love (2021) does."""
