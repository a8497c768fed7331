"""Embedding models, the processes that run them, and the vectors that they make."""
