"""Files and frames become one clean, sorted panel."""
