"""The prompt sanitizer: secrets never reach a model."""
