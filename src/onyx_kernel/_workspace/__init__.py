"""The door to project files."""
