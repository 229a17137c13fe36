"""What a fitted model says: similarities, neighbours, scores and convergence."""
