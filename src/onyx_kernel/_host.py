"""How Onyx speaks to a person, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onyx_kernel._tool import ToolCall, ToolResult


class Host:
    """The user interface: a terminal, an editor or an embedding program.

    This base class shows nothing and answers no. Override what your front end can do. Any text may
    come from a model or a file, so never treat it as markup.
    """

    def confirm(self, question: str) -> bool:
        """Ask a yes-or-no question."""
        return False

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        """Ask the user to pick one of `options`. Returns `None` if nobody can be asked."""
        return None

    def approve(self, call: "ToolCall", question: str, always: Sequence[str]) -> bool | str:
        """Ask whether a tool call may run. Return `True`, `False`, or one of `always`.

        Any other string is a no, and tells the model what to do instead.
        """
        return self.confirm(question)

    def tool_started(self, call: "ToolCall") -> None:
        """The model has called a tool. `approve` may follow, and then `tool_ended`."""

    def tool_output(self, call: "ToolCall", text: str) -> None:
        """More output from a running tool. It may come from another thread."""

    def tool_ended(self, call: "ToolCall", result: "ToolResult") -> None:
        """The tool has run, failed or been denied."""
        subject = next((v for v in call.arguments.values() if isinstance(v, str)), "")
        outcome = f": {result.text[:200]}" if result.failed else ""
        self.notify(f"Tool {call.name}({' '.join(subject[:80].split())}){outcome}")

    def notify(self, message: str) -> None:
        """Show a warning or a status message."""

    def hint(self, message: str) -> None:
        """Like `notify`, for what a graphical front end shows with its own buttons and links."""
        self.notify(message)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """A block around a long job. It yields a function to call with `(done, total)`."""
        yield lambda done, total: None

    def show(self, text: str, syntax: str | None = None) -> None:
        """Show a result. `syntax` is a hint, such as `"diff"` or `"markdown"`."""

    def reasoning(self, text: str) -> None:
        """More of the model's reasoning."""

    def stream(self, pieces: Iterable[str]) -> None:
        """Show a reply as it arrives. An override must read `pieces` to the end."""
        self.show("".join(pieces), "markdown")
