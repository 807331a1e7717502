"""Many requests, seeds and models, with one results table."""
