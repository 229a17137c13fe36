"""The sparse space: few non-negative dimensions a stimulus, and similarity as a dot product."""
