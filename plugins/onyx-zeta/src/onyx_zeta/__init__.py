"""Predicts your next edit."""
