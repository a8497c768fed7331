"""A conversation: its turns, its guardrails, and the sessions that it is saved in."""
