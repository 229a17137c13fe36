"""The `similis` command: it parses, calls and prints."""
