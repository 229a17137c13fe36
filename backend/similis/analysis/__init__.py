"""From a model to a paper: matrices, reliability, a consensus embedding, figures and reports."""
