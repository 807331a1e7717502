"""Named factors and indicators, as formulas with parameters."""
