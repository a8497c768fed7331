"""A kit for testing plugins without a model, a person or the user's own files.

```python
def test_it_adds_context(tmp_path):
    with Scratch(tmp_path) as scratch:
        onyx = scratch.open(my_plugin)
        onyx.generate("Hello").read()
        assert "my context" in scratch.backend.last_prompt
```
"""

import re
from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from click.testing import CliRunner, Result

from onyx_kernel._cli.root import Root
from onyx_kernel._cli.terminal import Terminal
from onyx_kernel._host import Host
from onyx_kernel._onyx import Onyx
from onyx_kernel._prompt import Request
from onyx_kernel._raw_prompt import Control, RawPrompt
from onyx_kernel._tool import ToolCall
from onyx_kernel.contracts import BackendOffer, Finish, Model
from onyx_kernel.hookspecs import hookimpl

__all__ = ["Scratch", "ScriptedBackend", "ScriptedHost"]

_Item = str | ToolCall | Finish | BaseException


class ScriptedBackend:
    """A fake model, and the plugin that offers it. It gives `replies` in order, and then "OK".

    A reply is a string, a `ToolCall`, an exception to raise, or a list of these, which may end with
    a `Finish`. It serves chat, completion and next edits. Four characters count as a token. `name`
    and `controls`, its special tokens, decide which completion template is used.
    """

    def __init__(
        self,
        *replies: _Item | list[_Item],
        name: str = "scripted",
        window: int = 8192,
        controls: Collection[str] = (),
    ) -> None:
        self.model = Model(name, window, controls=frozenset(controls))
        self.replies = list(replies)
        self.requests: list[Request] = []
        """The chat requests that it has been sent."""
        self.raw_prompts: list[RawPrompt] = []

    @property
    def last_prompt(self) -> str:
        """The text of every message in the latest request."""
        return "\n".join(message.text for message in self.requests[-1].messages)

    @property
    def last_raw_prompt(self) -> str:
        """The latest raw prompt, with its special tokens as text."""
        parts = self.raw_prompts[-1].parts
        return "".join(part.spelling if isinstance(part, Control) else part for part in parts)

    @hookimpl
    def register_backends(self) -> list[BackendOffer]:
        return [
            BackendOffer(
                "scripted",
                lambda turn: self,
                takes_model_name=True,
                open_raw=lambda turn, role: self,
                describe=lambda role: self.model,
            )
        ]

    def count_tokens(self, text: str) -> int:
        return (len(text) + 3) // 4

    def stream(self, request: Request) -> Generator[str | ToolCall | Finish, None, None]:
        self.requests.append(request)
        yield from self._next_reply()

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        self.raw_prompts.append(prompt)
        items = self._next_reply() if prompt.max_tokens else [Finish("length")]
        yield from (item for item in items if not isinstance(item, ToolCall))

    def _next_reply(self) -> Generator[str | ToolCall | Finish, None, None]:
        reply = self.replies.pop(0) if self.replies else "OK"
        items = reply if isinstance(reply, list) else [reply]
        for item in items:
            if isinstance(item, BaseException):
                raise item
            yield from re.findall(r"\s*\S+|\s+", item) if isinstance(item, str) else [item]
        yield Finish("tool_calls" if any(isinstance(i, ToolCall) for i in items) else "stop")


class ScriptedHost(Host):
    """A fake user. It gives `answers` in order, and then says no. It records all output."""

    def __init__(self, *answers: bool | str) -> None:
        self.answers = list(answers)
        self.questions: list[str] = []
        self.notices: list[str] = []
        self.shown: list[str] = []

    def confirm(self, question: str) -> bool:
        self.questions.append(question)
        return bool(self.answers) and self.answers.pop(0) is True

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        self.questions.append(question)
        answer = self.answers.pop(0) if self.answers else None
        if answer is not None and answer not in options:
            raise AssertionError(f"{answer!r} is not among {options}")
        return None if answer is None else str(answer)

    def approve(self, call: ToolCall, question: str, always: Sequence[str]) -> bool | str:
        if self.answers and isinstance(self.answers[0], str):
            return self.choose(question, always) or False
        return self.confirm(question)

    def notify(self, message: str) -> None:
        self.notices.append(message)

    def show(self, text: str, syntax: str | None = None) -> None:
        self.shown.append(text)


class Scratch:
    """An empty project and an empty Onyx home, inside `folder`.

    Of the installed plugins, only those in `installed` load. Set `backend` to `None` to have one of
    them answer in place of the `ScriptedBackend`.
    """

    def __init__(self, folder: Path, installed: Collection[str] = ()) -> None:
        self.root = folder.resolve() / "project"
        self.home = folder.resolve() / "home"
        self.root.mkdir(parents=True)
        self.installed = installed
        self.backend: ScriptedBackend | None = ScriptedBackend()
        self.host = ScriptedHost()
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Create project files, byte for byte."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path: str) -> str:
        """A project file's text as it is on disk, with its line ends."""
        return (self.root / path).read_bytes().decode()

    def open(self, *plugins: object, settings: Mapping[str, object] | None = None) -> Onyx:
        """Return an `Onyx` with these modules or objects as plugins. It closes with the scratch."""
        onyx = self._build(plugins, ".", host=self.host, settings=settings)
        return self._opened.enter_context(onyx)

    def run(
        self, *arguments: str, stdin: str | bytes | None = None, plugins: Sequence[object] = ()
    ) -> Result:
        """Run `onyx ARGUMENTS` in this process. See `exit_code`, `stdout` and `stderr`."""
        root = Root(partial(self._build, plugins, host=Terminal()))
        return CliRunner().invoke(root, arguments, input=stdin, catch_exceptions=False)

    def _build(self, plugins: Sequence[object], folder: str, **options: Any) -> Onyx:
        named = {f"plugin{number}": plugin for number, plugin in enumerate(plugins, 1)}
        if self.backend:
            named["scripted"] = self.backend
        return Onyx(
            self.root / folder, home=self.home, installed=self.installed, plugins=named, **options
        )
