"""One typed reading of a request's words."""
