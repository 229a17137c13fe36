"""Templates, styles and ES modules of every page."""
