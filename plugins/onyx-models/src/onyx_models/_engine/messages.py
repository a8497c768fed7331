"""What both sides of the pipe agree on."""

from typing import TypedDict


class Options(TypedDict):
    path: str
    context_size: int
    threads: int
    gpu_layers: int
    flash_attention: str
    cache_folder: str
    cache_bytes: int


class EngineError(Exception):
    """A failure that the worker can put into words."""
