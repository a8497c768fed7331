"""The sides of the typing replay: `onyx lsp`, and two clients of llama-server."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path
from typing import Any, Protocol

import httpx2

from _typing_script import Place
from onyx_fim._templates import FimTemplate, Gap, render
from onyx_fim._window import place as window_at

_LINES_BEFORE, _LINES_AFTER = 256, 64
_PREDICT_MS, _CACHED_ANSWERS = 250, 250


class Side(Protocol):
    def jump(self, place: Place) -> None:
        """Open the file, with the cursor in its gap."""

    def key(self, typed: str) -> "asyncio.Future[str]":
        """The gap now holds `typed`. Gives the first ghost text, which is empty if none comes."""


class OnyxSide:
    """Asks at every key and shows partial answers, as the VS Code and Neovim clients do."""

    def __init__(self, server: asyncio.subprocess.Process, root: Path) -> None:
        self._server, self._root = server, root
        self._uri = self._before = self._typed = ""
        self._number = 0
        """Of the open request, and also the file's version."""
        self._shown = asyncio.Future[str]()
        self._listening = asyncio.create_task(self._listen())

    async def start(self) -> None:
        capabilities = {"experimental": {"onyx": {"partial": True}}}
        self._send("initialize", id=0, rootUri=self._root.as_uri(), capabilities=capabilities)
        await self._shown
        self._send("initialized")

    def jump(self, place: Place) -> None:
        if self._uri:
            self._send("textDocument/didClose", textDocument={"uri": self._uri})
        self._uri, self._before, self._typed = (self._root / place.name).as_uri(), place.before, ""
        item = {"uri": self._uri, "languageId": "", "version": self._number}
        self._send("textDocument/didOpen", textDocument=item | {"text": place.before + place.after})
        self.key("")

    def key(self, typed: str) -> "asyncio.Future[str]":
        self._number, self._shown = self._number + 1, asyncio.Future()
        if typed != self._typed:
            kept = min(typed, self._typed, key=len)
            span = {"start": self._at(kept), "end": self._at(self._typed)}
            self._send(
                "textDocument/didChange",
                textDocument={"uri": self._uri, "version": self._number},
                contentChanges=[{"range": span, "text": typed[len(kept) :]}],
            )
        self._typed = typed
        self._send(
            "textDocument/inlineCompletion",
            id=self._number,
            textDocument={"uri": self._uri},
            position=self._at(typed),
            context={"triggerKind": 2},
        )
        return self._shown

    def _at(self, typed: str) -> dict[str, int]:
        text = self._before + typed
        return {"line": text.count("\n"), "character": len(text) - text.rfind("\n") - 1}

    def _send(self, method: str, id: int | None = None, **params: object) -> None:
        assert self._server.stdin
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        body = json.dumps(message if id is None else message | {"id": id}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _listen(self) -> None:
        stdout = self._server.stdout
        assert stdout
        while header := await stdout.readline():
            while (await stdout.readline()).strip():
                pass
            body = await stdout.readexactly(int(header.split()[1]))
            if (text := self._ghost_text(json.loads(body))) is not None and not self._shown.done():
                self._shown.set_result(text)

    def _ghost_text(self, message: dict[str, Any]) -> str | None:
        if message.get("method") == "onyx/partialCompletion":
            item = message["params"]
            return item["insertText"] if item["textDocument"]["version"] == self._number else None
        if "method" in message or message["id"] != self._number:
            return None
        return next((item["insertText"] for item in message["result"].get("items", ())), "")


class _ServerSide(ABC):
    """A client of llama-server. Each key abandons the wait for the one before."""

    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client
        self._asking: asyncio.Future[str] = asyncio.Future()

    def key(self, typed: str) -> "asyncio.Future[str]":
        self._asking.cancel()
        self._asking = asyncio.create_task(self._answer(typed))
        return self._asking

    @abstractmethod
    async def _answer(self, typed: str) -> str: ...


class PlainSide(_ServerSide):
    """Onyx's own prompt, with no debounce. A key cancels, unless it types along the last answer."""

    def __init__(self, client: httpx2.AsyncClient, template: FimTemplate, window: int) -> None:
        super().__init__(client)
        self._template, self._window = template, window
        self._name, self._gap = "", Gap("", "", "")
        self._last = ("", "")

    def jump(self, place: Place) -> None:
        self._name, self._last = place.name, ("", "")
        self._gap = window_at(place.before + place.after, len(place.before), self._window).gap
        self.key("")

    async def _answer(self, typed: str) -> str:
        if rest := _rest(*self._last, typed):
            return rest
        parts = render(self._template, Gap(self._gap.prefix, typed, self._gap.suffix), self._name)
        prompt = "".join(part if isinstance(part, str) else part.spelling for part in parts)
        request = {"prompt": prompt, "n_predict": 128, "temperature": 0.1, "stream": True}
        text = ""
        async with self._client.stream("POST", "/completion", json=request) as response:
            async for line in response.raise_for_status().aiter_lines():
                text += json.loads(line.removeprefix("data:"))["content"] if line else ""
                if found := re.match(r"\s*\S.*(?=\n)", text):
                    text = found[0]
                    break
        self._last = typed, text
        return text


class LlamaVimSide(_ServerSide):
    """llama.vim's way: 256 lines before the cursor, one request at a time, each shown whole.

    It asks whenever the server is free and no cached answer fits, and cancels nothing.
    """

    def __init__(self, client: httpx2.AsyncClient) -> None:
        super().__init__(client)
        self._place = Place("", "", "", ())
        self._answers: deque[tuple[str, str]] = deque(maxlen=_CACHED_ANSWERS)
        self._request: asyncio.Task[str] | None = None

    def jump(self, place: Place) -> None:
        self._place = place
        self._answers.clear()
        self.key("")

    async def _answer(self, typed: str) -> str:
        if not self._cached(typed) and self._request:
            await asyncio.shield(self._request)
        if rest := self._cached(typed):
            return rest
        self._request = asyncio.create_task(self._ask(typed))
        return await asyncio.shield(self._request)

    def _cached(self, typed: str) -> str:
        return next(filter(None, (_rest(*answer, typed) for answer in self._answers)), "")

    async def _ask(self, typed: str) -> str:
        *above, line = (self._place.before + typed).split("\n")
        middle = line if line.strip() else ""
        request = {
            "input_prefix": "".join(f"{text}\n" for text in above[-_LINES_BEFORE:]),
            "input_suffix": "\n".join(self._place.after.split("\n")[: _LINES_AFTER + 1]) + "\n",
            "prompt": middle,
            "n_predict": 128,
            "n_indent": len(middle) - len(middle.lstrip()),
            "t_max_predict_ms": _PREDICT_MS,
            "top_k": 40,
            "top_p": 0.9,
            "samplers": ["top_k", "top_p", "infill"],
        }
        response = await self._client.post("/infill", json=request)
        text = str(response.raise_for_status().json()["content"]).rstrip()
        text = text if middle else re.sub(rf"\A[ \t]{{0,{len(line)}}}", "", text)
        self._answers.appendleft((typed, text))
        return text


def _rest(asked: str, answer: str, typed: str) -> str:
    """What is left of an answer that is being typed along."""
    whole = asked + answer
    return (
        whole[len(typed) :].rstrip() if typed.startswith(asked) and whole.startswith(typed) else ""
    )
