"""Training examples for the specialist model. Run `python -m scripts.training_data --help`."""
