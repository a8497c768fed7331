"""From the blocks of an editor's prompt to a question, under the project's hiding rules."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acp import schema
from attrs import define, field

from onyx_editor._acp.buffers import is_same
from onyx_kernel import Context, OnyxError, Turn

_ATTACHED = 100
_LINES = re.compile(r"L(\d{1,9})(?:[:-]L?\d+)?")


@define
class Message:
    """A project file becomes an @ mention, so that a reply's code blocks can find it."""

    _turn: Turn
    _folder: Path
    text: str = field(default="", init=False)
    attachments: list[Context] = field(factory=list, init=False)

    def read(self, blocks: Iterable[object]) -> None:
        """Raises `Refused` for a file that is hidden, or outside the project."""
        for block in blocks:
            match block:
                case schema.TextContentBlock(text=text):
                    self._add(text)
                case schema.ResourceContentBlock(uri=uri):
                    name = self._located(uri)
                    self._add(uri if name is None else self._mention(name))
                case schema.EmbeddedResourceContentBlock(
                    resource=schema.TextResourceContents(uri=uri, text=text)
                ):
                    self._add(self._embed(uri, text))
                case _:
                    self._turn.host.notify("Onyx reads only text, so an attachment was left out.")

    def _add(self, words: str) -> None:
        touches = self.text[-1:].strip() and words[:1].strip()
        self.text += f" {words}" if touches else words

    def _embed(self, uri: str, text: str) -> str:
        if (name := self._located(uri)) is None:
            self.attachments.append(Context(uri, text, priority=_ATTACHED))
            return uri
        workspace = self._turn.workspace
        if (workspace.root / name).is_dir():
            return self._mention(name)  # Its text could be that of hidden files inside it.
        with suppress(OnyxError):
            if is_same(text, workspace.read(name)):
                return self._mention(name)
        selection = _LINES.fullmatch(urlsplit(uri).fragment)
        first = int(selection[1]) if selection else 1
        # Under such a heading, chat knows that the model may have seen only a part of the file.
        source = f"{name}, lines {first}-{first + max(len(text.splitlines()) - 1, 0)}"
        self.attachments.append(Context(source, text, priority=_ATTACHED))
        return self._mention(name) if selection and workspace.is_file(name) else name

    def _located(self, uri: str) -> str | None:
        """`None` for what is no file, such as a web page."""
        try:
            parts = urlsplit(uri)
        except ValueError as error:
            raise OnyxError(f"An attachment's address is not valid: {error}.") from None
        if parts.scheme == "file":
            path = url2pathname(parts.path)
        elif not parts.scheme or os.path.isabs(uri):
            path = uri.partition("#L")[0]
        else:
            return None
        return self._turn.workspace.locate(self._folder / path)

    def _mention(self, name: str) -> str:
        path = self._turn.workspace.root / name
        relative = Path(os.path.relpath(path, self._folder)).as_posix()
        if path.is_dir():
            return f"{relative}/"
        quote = next((mark for mark in "\"'`" if mark not in relative), "")
        return f"@{quote}{relative}{quote}"
