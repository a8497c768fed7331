"""Guesses at a reply's next tokens, which the model checks in one batch."""
