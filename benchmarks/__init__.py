"""Each published figure, and its peers."""
