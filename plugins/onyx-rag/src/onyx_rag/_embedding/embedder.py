"""Turns texts into vectors: with an ONNX model in a child, or a GGUF one through onyx-models."""

import json
import os
import tempfile
import threading
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest
from typing import Protocol

import numpy as np
import psutil
from numpy.typing import NDArray

from onyx_kernel import Confinement, GgufEmbedder, Launch, Onyx, OnyxError, Turn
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
        # -P: a project's own json.py or numpy.py must not be imported.
        argv = [onyx.python, "-P", "-m", "onyx_rag._embedding.worker", json.dumps(options)]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the child
        self._child = onyx.spawn(
            Launch(argv, "embedder", env=_ENVIRONMENT, foreign=False),
            confine=Confinement(network=False, required=False),
            stderr=self._log,
        )
        self._asking = threading.Lock()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def embed(self, texts: Sequence[str], turn: Turn) -> NDArray[np.float32]:
        valid = [text.encode(errors="replace").decode() for text in texts]
        with self._asking, turn.cancellation.interrupting(self._child.kill):
            answer = b""
            try:
                with suppress(OSError, ValueError):
                    if self._child.stdin and self._child.stdout:
                        self._child.stdin.write(json.dumps(valid).encode() + b"\n")
                        self._child.stdin.flush()
                        answer = self._child.stdout.readline()
            finally:
                if not answer.endswith(b"\n"):  # After Ctrl-C too: the next would get this answer.
                    self._child.kill()
                    self._child.wait()
        turn.cancellation.check()
        if not answer.endswith(b"\n"):
            raise OnyxError(f"The embedding model stopped: {self._last_words()}")
        return np.frombuffer(b64decode(answer), np.float32).reshape(len(texts), -1)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        for pipe in (self._child.stdin, self._child.stdout, self._log):
            with suppress(OSError):
                if pipe:
                    pipe.close()

    def _last_words(self) -> str:
        lines = []
        with suppress(ValueError):
            self._log.seek(0)
            lines = self._log.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit status {self._child.returncode}."


class _Gguf:
    is_alive = True

    def __init__(self, onyx: Onyx, installed: Installed) -> None:
        self._path = installed.folder / installed.model.weights
        if not (engine := onyx.find(GgufEmbedder)):
            raise OnyxError(
                f"{self._path.name} needs the plugin onyx-models. Install or enable it."
            )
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
