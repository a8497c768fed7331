"""Turns texts into vectors: with an ONNX model in a child, or a GGUF one through onyx-models."""

import os
from base64 import b64decode
from collections.abc import Sequence
from hashlib import file_digest
from typing import Protocol

import numpy as np
import psutil
from numpy.typing import NDArray

from onyx_kernel import GgufEmbedder, MissingPlugin, Onyx, OnyxError, Turn, plain
from onyx_kernel.channel import Channel
from onyx_rag._embedding.folder import Installed
from onyx_rag._settings import CONCURRENCY

_ENVIRONMENT = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], turn: Turn) -> NDArray[np.float32]: ...

    @property
    def is_alive(self) -> bool: ...

    def close(self) -> None: ...


def start_embedder(onyx: Onyx, installed: Installed, *, yielding: bool = False) -> Embedder:
    """It loads while the caller works on. A `yielding` one gives way to every other process."""
    return _Gguf(onyx, installed) if installed.model.is_gguf else _Onnx(onyx, installed, yielding)


class _Onnx:
    def __init__(self, onyx: Onyx, installed: Installed, yielding: bool) -> None:
        model = installed.model
        options = {
            "files": [(str(installed.folder / f), installed.sha256[f]) for f in model.files],
            "most_tokens": model.most_tokens,
            "threads": min(onyx.settings[CONCURRENCY], cores()),
            "yielding": yielding,
        }
        worker = "onyx_rag._embedding.worker"
        self._channel = Channel.spawn(onyx, worker, "embedder", env=_ENVIRONMENT)
        self._channel.tell("load", options)

    @property
    def is_alive(self) -> bool:
        return self._channel.alive

    def embed(self, texts: Sequence[str], turn: Turn) -> NDArray[np.float32]:
        answer = self._channel.call("embed", {"texts": list(map(plain, texts))}, turn.cancellation)
        return np.frombuffer(b64decode(answer), np.float32).reshape(len(texts), -1)

    def close(self) -> None:
        self._channel.close()


class _Gguf:
    is_alive = True

    def __init__(self, onyx: Onyx, installed: Installed) -> None:
        self._path = installed.folder / installed.model.weights
        if not (engine := onyx.find(GgufEmbedder)):
            raise MissingPlugin(self._path.name, "onyx-models")
        self._engine = engine
        if expected := installed.sha256.get(installed.model.weights):
            with self._path.open("rb") as file:
                if file_digest(file, "sha256").hexdigest() != expected:
                    raise OnyxError(
                        f"{self._path} does not match its SHA-256. Delete it, and run `onyx index`."
                    )

    def embed(self, texts: Sequence[str], turn: Turn) -> NDArray[np.float32]:
        return np.array(self._engine.embed(self._path, texts, turn), np.float32)

    def close(self) -> None:
        """The engine belongs to onyx-models."""


def cores() -> int:
    physical = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else physical
    return min(physical, allowed)
