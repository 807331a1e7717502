"""Writing a formula for another engine."""
