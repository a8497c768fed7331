"""Running a command for the model."""
