"""Image features, which give an embedding its prior."""
