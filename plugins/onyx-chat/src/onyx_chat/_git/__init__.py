"""Diffs for a model to read, and the commit messages and descriptions drafted from them."""
