"""`onyx setup`, the wizard that a newcomer meets first."""
