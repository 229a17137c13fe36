"""The stimuli of a study: finding them, and making what participants get, in each medium."""
