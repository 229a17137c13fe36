"""A folder for each kind of trial, with all that is particular to it."""
