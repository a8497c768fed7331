"""Conversations about your code."""
