"""Training examples for the specialist model. Run `python -m training.data --help`."""
