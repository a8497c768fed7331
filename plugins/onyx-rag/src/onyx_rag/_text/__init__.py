"""From a file or a question to chunks and terms. Pure."""
