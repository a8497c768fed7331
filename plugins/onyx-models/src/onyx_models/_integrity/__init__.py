"""Checks models and the engine's native libraries by SHA-256, before they are loaded."""
