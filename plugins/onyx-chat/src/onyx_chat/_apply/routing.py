"""Decides which file a code block is for: by its annotation, a mention, or its language."""

import re

from attrs import frozen

from onyx_chat._apply.annotation import Annotated, annotated
from onyx_chat._apply.blocks import Block
from onyx_chat._apply.languages import language_of_file, suits
from onyx_chat._apply.origin import Origin
from onyx_chat._apply.patches import Patch, patches_in
from onyx_chat._apply.resemblance import definitions, is_edit, substance
from onyx_kernel import OnyxError, Workspace

_FILE_NAME = re.compile(r"[\w./-]+")


@frozen
class Routed:
    path: str
    content: Annotated | Patch


@frozen
class Router:
    workspace: Workspace
    origin: Origin
    picked: bool = False
    """Whether the user chose the block, and so says that it is an edit."""

    def route(self, block: Block) -> list[Routed]:
        """Nothing for a command, its output, a quotation or an example."""
        content = annotated(block, self._exists)
        parts: list[Annotated | Patch] = [*patches_in(content.text, content.language, content.path)]
        return [
            Routed(path, part)
            for part in parts or [content]
            if (path := self._destination(part, block.lead))
        ]

    def _destination(self, part: Annotated | Patch, lead: str) -> str | None:
        path, target = part.path and self._completed(part.path), self.origin.target
        # Tests under the name of the code that they test must not replace that code.
        is_open = not path or (path != target and self._exists(path))
        if target and is_open and isinstance(part, Annotated):
            return target if self._is_for_target(part, target) else None
        return path or self._guess(part, lead)

    def _completed(self, path: str) -> str:
        """Models often leave out the folders of a file that they were shown."""
        known = {*self.origin.mentioned, self.origin.target or ""}
        longer = [name for name in known if name.endswith(f"/{path}")]
        return longer[0] if len(longer) == 1 and not self._exists(path) else path

    def _guess(self, part: Annotated | Patch, lead: str) -> str | None:
        words = {self._completed(word.rstrip(".")) for word in _FILE_NAME.findall(lead[:500])}
        language = part.language if isinstance(part, Annotated) else ""
        files = (word for word in words if word in self.origin.mentioned or language_of_file(word))
        named = [file for file in files if suits(language, file)]
        fitting = [
            path
            for path in named or set(self.origin.mentioned)
            if (original := self._read(path)) is not None and self._fits(part, lead, path, original)
        ]
        return fitting[0] if len(fitting) == 1 else None

    def _fits(self, part: Annotated | Patch, lead: str, path: str, original: str) -> bool:
        if isinstance(part, Patch):
            replaced = substance("\n".join(line for swap in part.swaps for line in swap.old))
            return self.picked or bool(replaced & substance(original))
        return suits(part.language, path) and (
            self.picked or is_edit(part.text, lead, path, original)
        )

    def _is_for_target(self, part: Annotated, target: str) -> bool:
        sources = (
            self._read(p) or "" for p in {*self.origin.mentioned, part.path} if p and p != target
        )
        is_quotation = any(substance(part.text) <= substance(source) for source in sources)
        is_code = part.language or definitions(part.text) or "(" in part.text
        return suits(part.language, target) and bool(is_code) and not is_quotation

    def _exists(self, path: str) -> bool:
        return self.workspace.is_visible(path) and self.workspace.is_file(path)

    def _read(self, path: str) -> str | None:
        try:
            return self.workspace.read(path)
        except OnyxError:
            return None
