"""The index: what it knows of each file, how that is stored, and how it ranks."""
