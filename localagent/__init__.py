"""Turn a quant researcher's words into a stock factor, offline."""
