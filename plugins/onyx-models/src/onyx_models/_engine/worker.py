"""The child process. It lives until it is told to close, or its stdin ends."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from onyx_models._engine.chatting import Engine
from onyx_models._engine.embedding import Embedder
from onyx_models._engine.messages import EngineError
from onyx_models._engine.sequence import Stopped


class Worker:
    _engine: Engine
    _embedder: Embedder

    def __init__(self) -> None:
        # Native code prints to descriptor 1, so the protocol moves to a copy of it.
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._writing = threading.Lock()
        self._jobs: SimpleQueue[tuple[dict[str, Any], threading.Event]] = SimpleQueue()
        self._cancellations: dict[int, threading.Event] = {}

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            request, cancellation = self._jobs.get()
            try:
                with suppress(Stopped):
                    for message in self._answer(request, cancellation):
                        self._send(request, message)
            except (EngineError, OSError) as error:
                self._send(request, {"error": str(error)})
            del self._cancellations[request["id"]]

    def _answer(self, request: dict[str, Any], stop: threading.Event) -> Iterator[dict[str, Any]]:
        if request["verb"] == "load":
            self._engine = Engine(request["arguments"])
            yield {"done": self._engine.describe()}
        elif request["verb"] == "load_embedder":
            self._embedder = Embedder(request["arguments"])
            yield {"done": None}
        elif request["verb"] == "embed":
            yield {"done": self._embedder.embed(request["arguments"]["texts"], stop.is_set)}
        elif request["verb"] == "close":
            self._engine.cache.save()
            os._exit(0)
        elif not stop.is_set():
            yield from self._engine.chat(request["arguments"], stop.is_set)

    def _listen(self) -> None:
        """Runs beside the model, so counting, cancelling and exiting never wait for it."""
        try:
            for request in map(json.loads, sys.stdin.buffer):
                if request["verb"] == "count":
                    tokens = self._engine.vocabulary.encode(request["arguments"]["text"])
                    self._send(request, {"done": len(tokens)})
                elif request["verb"] == "cancel":
                    self._cancellations.get(request["id"], threading.Event()).set()
                elif request["verb"] == "close" and not hasattr(self, "_engine"):
                    return
                else:
                    stop = self._cancellations[request["id"]] = threading.Event()
                    self._jobs.put((request, stop))
        finally:
            os._exit(0)

    def _send(self, request: dict[str, Any], message: dict[str, Any]) -> None:
        with self._writing:
            self._out.write(json.dumps({"id": request["id"], **message}).encode() + b"\n")
            self._out.flush()


if __name__ == "__main__":
    Worker().run()
