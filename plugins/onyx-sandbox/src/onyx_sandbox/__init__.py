"""Confines child processes: no network, and only the files that they need."""
