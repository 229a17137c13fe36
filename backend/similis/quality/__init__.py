"""Which sessions carry information: checks that follow from a trial's shape, and from a model."""
