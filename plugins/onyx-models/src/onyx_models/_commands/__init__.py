"""`onyx models`."""
