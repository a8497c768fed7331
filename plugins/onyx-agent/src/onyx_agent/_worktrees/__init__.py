"""Copies of the branch for the agent to work in."""
