"""What the code actions ask about a selection."""

import io
import os

from attrs import frozen
from lsprotocol.types import Range

from onyx_chat import without_key_rows
from onyx_editor._attachments import ATTACHED
from onyx_editor._lsp.buffers import Snapshot
from onyx_kernel import Context, Excerpt, Onyx

INSTRUCTIONS = (
    "Do what the comments ask",
    "Simplify it",
    "Document it",
    "Add types",
    "Handle errors",
)
"""The protocol has no text box, so a client that sends no instruction is offered these."""


@frozen
class Selection:
    """Whole lines, counted from 1. `path` is as the user would type it."""

    path: str
    first: int
    last: int
    code: str
    excerpt: Excerpt

    @classmethod
    def of(cls, onyx: Onyx, snapshot: Snapshot, span: Range) -> "Selection":
        """Raises `Refused` for a hidden file."""
        name = onyx.workspace.locate(snapshot.name)
        string = snapshot.text.string
        start, end = sorted(map(snapshot.text.offset, (span.start, span.end)))
        end = max(start, end - 1)  # A selection that ends with a line takes none of the next.
        rows = slice(string.count("\n", 0, start), string.count("\n", 0, end) + 1)
        code = "".join(io.StringIO(without_key_rows(string), newline="\n").readlines()[rows])
        first, last = (snapshot.text.position(offset).line + 1 for offset in (start, end))
        return cls(
            typed_path(onyx, snapshot), first, last, code, Excerpt.of(name, string, (first, last))
        )

    @property
    def attachment(self) -> Context:
        """Not in the question, where a decorator would be taken for a mention."""
        source = f"{self.path}, {self._lines}"
        return Context(source, self.code, priority=ATTACHED, excerpts=(self.excerpt,))

    def problem(self, message: str) -> Context:
        excerpts = (Excerpt(self.excerpt.path),)
        return Context("The reported problem", message, priority=ATTACHED, excerpts=excerpts)

    def explain(self) -> str:
        return f"Explain {self._subject}."

    def fix(self) -> str:
        return f"Fix the reported problem in {self._subject}. {self._how}"

    def edit(self, instruction: str) -> str:
        return f"Edit {self._subject}: {instruction.strip().rstrip('.')}. {self._how}"

    @property
    def _lines(self) -> str:
        return f"lines {self.first}-{self.last}" if self.last > self.first else f"line {self.first}"

    @property
    def _subject(self) -> str:
        quote = next((mark for mark in "\"'`" if mark not in self.path), "")
        return f"{self._lines} of @{quote}{self.path}{quote}"

    @property
    def _how(self) -> str:
        return f"Give the changed code of {self.path} in one code block."


def typed_path(onyx: Onyx, snapshot: Snapshot) -> str:
    """Relative, so that in a worktree's session it names the worktree's copy."""
    return os.path.relpath(onyx.workspace.root / snapshot.name, onyx.folder).replace(os.sep, "/")
