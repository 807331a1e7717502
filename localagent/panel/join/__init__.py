"""Other tables' columns, as of the day each value became public."""
