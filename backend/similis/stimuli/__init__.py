"""The images of a study: finding them, decoding them and making what participants see."""
