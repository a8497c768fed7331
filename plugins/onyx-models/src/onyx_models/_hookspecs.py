"""The hooks that this plugin offers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from onyx_kernel import Completion, Onyx, Turn, hookspec
from onyx_models._catalog import CatalogModel


class OpenQuestion(Protocol):
    """A question that has not joined its session yet."""

    def answer(self, read: Callable[[Iterable[str]], object]) -> Completion:
        """Ask the present chat model. The context is gathered once, for the first answer."""

    def present(self, label: str, text: str, options: Sequence[str]) -> bool:
        """Show an answer folded, with a button for each option. False if the front end cannot."""

    def keep(self, completion: Completion) -> None:
        """Put the question and this one of its answers in the session."""


@hookspec
def open_question(onyx: Onyx, question: str, turn: Turn) -> OpenQuestion | None:
    """Return `question` as part of the current conversation. The first answer is used."""


@hookspec
def register_models(onyx: Onyx) -> Iterable[CatalogModel] | None:
    """Return models to add to the catalog. One whose name or file is taken is left out."""
