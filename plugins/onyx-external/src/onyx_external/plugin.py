"""Answers from Ollama, LM Studio, llama-server, vLLM or any OpenAI-compatible server."""
