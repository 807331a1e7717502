"""Files and frames to tables of bars."""
