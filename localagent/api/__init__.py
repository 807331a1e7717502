"""The Python interface. The package itself offers its names, and imports each on its first use."""
