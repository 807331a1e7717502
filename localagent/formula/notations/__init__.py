"""Other tools' notations, each read into the same program as our own."""
