"""Vectorised numpy routines for what polars lacks, gets wrong or does far more slowly. NaN means missing."""
