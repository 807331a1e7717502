"""GGUF loading, constrained decoding and model downloads."""
