"""The tools that read and change project files."""
