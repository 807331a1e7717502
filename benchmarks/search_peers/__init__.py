"""What the search is measured against."""
