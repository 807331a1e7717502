"""Scripts that run in the peers' own Python, and so import nothing of ours."""
