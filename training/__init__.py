"""The default model's data and recipe."""
