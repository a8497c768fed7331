"""Codebase search that is ready in seconds, and brings the right code into a prompt."""
