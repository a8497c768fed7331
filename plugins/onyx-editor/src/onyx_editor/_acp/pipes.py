"""JSON messages, one a line. The package's own streams insist on `sys.stdin` and `sys.stdout`."""

import asyncio
import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from acp import RequestError

MOST_MESSAGE_BYTES = 64 << 20

Message = dict[str, Any]


class Pipes:
    """A transport. `on_sent` sees each message that has gone out."""

    def __init__(
        self, reader: BinaryIO, writer: BinaryIO, on_sent: Callable[[Message], None]
    ) -> None:
        self._reader, self._writer, self._on_sent = reader, writer, on_sent
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    async def send(self, message: Message) -> None:
        try:
            self._writer.write(json.dumps(message, default=str).encode() + b"\n")
            self._writer.flush()
        except OSError:
            self._lines.put_nowait(b"")  # Nobody is listening, so there is nobody to work for.
        else:
            self._on_sent(message)

    async def receive(self) -> Message | None:
        while line := await self._lines.get():
            if len(line) > MOST_MESSAGE_BYTES:
                await self._refuse(f"A message may have {MOST_MESSAGE_BYTES >> 20} MB at most.")
            elif line.strip():
                with suppress(ValueError, RecursionError):
                    if isinstance(message := json.loads(line), dict):
                        return message
                await self._refuse("Each line must be one JSON object.")
        return None

    async def close(self) -> None:
        with suppress(OSError):
            self._writer.close()

    async def _refuse(self, reason: str) -> None:
        error = RequestError.parse_error({"details": reason}).to_error_obj()
        await self.send({"jsonrpc": "2.0", "id": None, "error": error})

    def _read(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError):
                while line := self._reader.readline(MOST_MESSAGE_BYTES + 1):
                    self._loop.call_soon_threadsafe(self._lines.put_nowait, line)
                    while line and not line.endswith(b"\n"):  # The rest of an overlong one.
                        line = self._reader.readline(MOST_MESSAGE_BYTES)
            self._loop.call_soon_threadsafe(self._lines.put_nowait, b"")
