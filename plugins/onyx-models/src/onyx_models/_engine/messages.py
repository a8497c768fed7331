"""What Onyx and the engine agree on."""

from collections.abc import Generator
from typing import Any, TypedDict

from onyx_models._engine.placement import Footprint

Messages = Generator[dict[str, Any], None, None]
"""A job's steps. An empty message is not sent: it only lets a more urgent job go first."""

RANKS = {"completion": 0, "nextEdit": 1, "chat": 2}
"""The lowest goes first. A job that only warms a cache adds `WARMING` to that of its role."""
WARMING = len(RANKS)
INDEXING = 2 * WARMING
CHORE = -1
EMBEDDING_WINDOW = 2048
"""A text is read in one batch, whose memory grows with the square of its length."""
AUTO_LAYERS = -1


class Options(TypedDict):
    path: str
    context_size: int
    threads: int
    gpu_layers: int
    cpu_experts: int
    footprint: Footprint
    quantised_cache: bool
    flash_attention: str
    cache_folder: str
    cache_bytes: int
    parked_bytes: int
    """The most memory for the slots of clients that are not being served."""
    speculation: bool
    draft_path: str
    draft_max: int
    sampling: dict[str, float]
    """What the catalog recommends for the model."""


class Stopped(Exception):
    """The work was cancelled, or must give way."""


class EngineError(Exception):
    """A failure that the worker can put into words."""
