"""Completes the code at the cursor."""
