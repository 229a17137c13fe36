"""The database backend of the embedded deployment."""
