"""Edits that wait for the user's Keep or Discard."""
