"""From the blocks of an editor's prompt to a question, under the project's hiding rules."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import url2pathname

from acp import schema
from attrs import define, field

from onyx_editor._attachments import ATTACHED, without_hidden_patches
from onyx_kernel import Context, Excerpt, Onyx, OnyxError, Turn, plain

_LINES = re.compile(r"L(\d{1,9})(?:[:-]L?\d+)?")


@define
class Message:
    """A project file becomes an @ mention, so that a reply's code blocks can find it."""

    _onyx: Onyx
    _turn: Turn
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
                case schema.ImageContentBlock() if self._onyx.model(self._turn).takes_images:
                    self._attach_image(block)
                case _:
                    self._turn.host.notify(
                        "The model cannot read it, so an attachment was left out."
                    )

    def _attach_image(self, block: schema.ImageContentBlock) -> None:
        name = self._located(block.uri) if block.uri and self._is_inside(block.uri) else None
        url, excerpts = (
            f"data:{block.mime_type};base64,{block.data}",
            (Excerpt(name),) if name else (),
        )
        self.attachments.append(
            Context(
                name or "Attached", "[An image.]", priority=ATTACHED, excerpts=excerpts, image=url
            )
        )

    def _is_inside(self, uri: str) -> bool:
        """A screenshot lies outside the project, where no rule hides anything."""
        path = _path_of(uri)
        return path is not None and (self._onyx.folder / path).resolve().is_relative_to(
            self._onyx.workspace.root
        )

    def _add(self, words: str) -> None:
        touches = self.text[-1:].strip() and words[:1].strip()
        self.text += f" {words}" if touches else words

    def _embed(self, uri: str, text: str) -> str:
        if (name := self._located(uri)) is None:
            workspace, host = self._onyx.workspace, self._turn.host
            self.attachments.append(without_hidden_patches(uri, text, workspace, host))
            return uri
        workspace = self._turn.workspace
        if (workspace.root / name).is_dir():
            return self._mention(name)  # Its text could be that of hidden files inside it.
        excerpt = Excerpt(name)
        with suppress(OnyxError):
            text = workspace.as_text(name, plain(text).encode())  # A notebook becomes its cells.
            if plain(text) == plain(saved := workspace.read(name)):
                return self._mention(name)
            excerpt = Excerpt.of(name, saved).cut()
        selection = _LINES.fullmatch(urlsplit(uri).fragment)
        first = int(selection[1]) if selection else 1
        source = f"{name}, lines {first}-{first + max(len(text.splitlines()) - 1, 0)}"
        self.attachments.append(Context(source, text, priority=ATTACHED, excerpts=(excerpt,)))
        return self._mention(name) if selection and workspace.is_file(name) else name

    def _located(self, uri: str) -> str | None:
        path = _path_of(uri)
        return None if path is None else self._onyx.workspace.locate(self._onyx.folder / path)

    def _mention(self, name: str) -> str:
        """Relative, so that in a worktree's session it names the worktree's copy."""
        path = self._onyx.workspace.root / name
        relative = Path(os.path.relpath(path, self._onyx.folder)).as_posix() + "/" * path.is_dir()
        quote = next((mark for mark in "\"'`" if mark not in relative), "")
        return f"@{quote}{relative}{quote}"


def _path_of(uri: str) -> str | None:
    """`None` for what is no file, such as a web page."""
    try:
        parts = urlsplit(uri)
    except ValueError as error:
        raise OnyxError(f"An attachment's address is not valid: {error}.") from None
    if parts.scheme == "file":
        return url2pathname(parts.path)
    if parts.scheme == "zed":  # It names a selection's or a symbol's file in the query.
        return next(iter(parse_qs(parts.query).get("path", ())), None)
    return uri.partition("#L")[0] if not parts.scheme or os.path.isabs(uri) else None
