"""The one exception that Similis raises for a fault that the user can mend."""


class SimilisError(Exception):
    """Bad input or an impossible request. The message is written for the user and shown as is."""
