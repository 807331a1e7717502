"""The notations a formula can be written in: our own, Qlib's and WorldQuant's."""
