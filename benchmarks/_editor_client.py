"""As little of an editor as can type at the end of one line."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil


class Typist:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], file: Path, line: int, column: int
    ) -> None:
        pipe = subprocess.PIPE
        self._server = subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=env, cwd=file.parent)
        self._uri, self._line, self._start, self._column = file.as_uri(), line, column, column
        self._version = 1
        self._ask("initialize", {"rootUri": file.parent.as_uri(), "capabilities": {}})
        self._send(method="initialized", params={})
        item = {"uri": self._uri, "languageId": "python", "version": 1, "text": file.read_text()}
        self._send(method="textDocument/didOpen", params={"textDocument": item})

    def type(self, text: str, *, afresh: bool = False) -> None:
        """`afresh` types over all that was typed before."""
        start = self._start if afresh else self._column
        span = {"start": self._at(start), "end": self._at(self._column)}
        self._column, self._version = start + len(text), self._version + 1
        document = {"uri": self._uri, "version": self._version}
        params = {"textDocument": document, "contentChanges": [{"range": span, "text": text}]}
        self._send(method="textDocument/didChange", params=params)

    def complete(self, uri: str | None = None) -> tuple[float, str]:
        """The seconds that it took, and the suggestion."""
        params = {
            "textDocument": {"uri": uri or self._uri},
            "position": self._at(self._column),
            "context": {"triggerKind": 2},
        }
        started = time.perf_counter()
        result = self._ask("textDocument/inlineCompletion", params)
        seconds = time.perf_counter() - started
        return seconds, result["items"][0]["insertText"] if result and result["items"] else ""

    def settle(self) -> None:
        """Wait until the server has taken in every edit."""
        self.complete("file:///not-open")

    def megabytes(self) -> float:
        return psutil.Process(self._server.pid).memory_info().rss / 1e6

    def close(self) -> None:
        self._server.communicate()

    def _at(self, column: int) -> dict[str, int]:
        return {"line": self._line, "character": column}

    def _send(self, **message: object) -> None:
        assert self._server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _ask(self, method: str, params: object) -> Any:
        self._send(id=1, method=method, params=params)
        stdout = self._server.stdout
        assert stdout
        while True:
            length = int(stdout.readline().split()[1])
            while stdout.readline().strip():
                pass
            if "method" not in (message := json.loads(stdout.read(length))):
                return message["result"]
