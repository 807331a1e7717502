"""The factor tools, prompts, catalogue, search and library."""
