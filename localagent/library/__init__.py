"""The factors that a user keeps."""
