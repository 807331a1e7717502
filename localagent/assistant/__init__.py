"""The session: the agent's tools, checks, grammar and prompts."""
