"""The contenders of benchmark_formulas.py, each written as a careful user of that library would."""
