"""Sets of factors and their weights, for the search and the library alike."""
