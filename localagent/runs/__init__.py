"""Run records, output files, reports, replay and batches."""
