"""The local engine: runs GGUF models with llama.cpp, and downloads them."""
