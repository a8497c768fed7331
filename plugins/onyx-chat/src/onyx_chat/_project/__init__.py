"""What a model is told about the project, besides the question."""
