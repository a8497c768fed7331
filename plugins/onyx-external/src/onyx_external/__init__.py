"""Answers from a model server: Ollama, LM Studio, llama-server, vLLM or an OpenAI-style one."""
