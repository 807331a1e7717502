"""Forward returns, IC, quantiles and significance."""
