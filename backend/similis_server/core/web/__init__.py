"""The web process: what stands between Granian and Django."""
