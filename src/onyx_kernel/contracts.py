"""Protocols for services, so that one plugin can use another without importing it."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, Protocol

from attrs import field, frozen

from onyx_kernel._egress import Confinement, Launch
from onyx_kernel._errors import OnyxError
from onyx_kernel._prompt import Request
from onyx_kernel._raw_prompt import RawPrompt, Role
from onyx_kernel._tool import ToolCall
from onyx_kernel._turn import Turn

__all__ = [
    "Backend",
    "BackendOffer",
    "Documents",
    "EmbeddingModels",
    "Finish",
    "GgufEmbedder",
    "McpServer",
    "McpServers",
    "Model",
    "ModelServers",
    "Overflow",
    "Passage",
    "RawBackend",
    "Reasoning",
    "Retraction",
    "Retriever",
    "Sandbox",
    "TextIndex",
    "Write",
    "WriteTracker",
]


@frozen
class Model:
    """What is known about a loaded model."""

    name: str
    window: int
    """The context window in tokens, for prompt and reply together."""
    parameters: int | None = field(default=None, kw_only=True)
    """Its parameter count, if known."""
    remote: bool = field(default=False, kw_only=True)
    """Whether prompts leave this machine."""
    has_tool_template: bool = field(default=True, kw_only=True)
    """False if it is known not to have been trained to call tools."""
    takes_images: bool = field(default=False, kw_only=True)
    """Whether it can be sent `Message.images`. True also where a server does not say."""
    controls: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)
    """Its special tokens, as far as they are known."""


@frozen
class Finish:
    """The last item of a backend's stream. `reason` is `stop`, `length` or `tool_calls`."""

    reason: str = "stop"
    tokens_in: int | None = field(default=None, kw_only=True)
    tokens_out: int | None = field(default=None, kw_only=True)
    tokens_cached: int = field(default=0, kw_only=True)


@frozen
class Reasoning:
    """A piece of reasoning, from a backend that separates it from the answer.

    Yield an empty one first to say that the text does not begin inside reasoning.
    """

    text: str


class Retraction(str):
    """An empty piece of a `Reply`. All the pieces before it were reasoning, so discard them.

    Some servers send reasoning with no opening tag, so that only its closing tag shows what it was.
    """


class Overflow(OnyxError):
    """The prompt did not fit, although the backend had counted that it would.

    The backend has corrected its estimate, so sending the prompt again may work.
    """


class Backend(Protocol):
    """A loaded chat model."""

    @property
    def model(self) -> Model: ...

    def count_tokens(self, text: str) -> int:
        """Count exactly, or else overestimate."""

    def stream(
        self, request: Request
    ) -> Generator[str | Reasoning | ToolCall | Finish, None, None]:
        """Yield text, reasoning and tool calls, and then one `Finish`.

        Onyx parses any reasoning and calls that are left in the text. Stop work when the generator
        is closed or the turn is cancelled. Raise `OnyxError` on failure.
        """


class RawBackend(Protocol):
    """A loaded model that continues raw prompts."""

    @property
    def model(self) -> Model: ...

    def count_tokens(self, text: str) -> int:
        """Count exactly, or else overestimate."""

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        """Like `Backend.stream`. Onyx applies `prompt.stop` if you do not.

        Raise `OnyxError` for a prompt that is too long. Never truncate it.
        """


@frozen
class BackendOffer:
    """A backend that a plugin offers. `open` runs before each request, so cache what it loads."""

    name: str
    open: Callable[[Turn], Backend]
    fallback: bool = field(default=False, kw_only=True)
    """Use it only if there is no other, or `onyxcode.ai.backend` names it."""
    takes_model_name: bool = field(default=False, kw_only=True)
    """Whether `open` honours `Turn.model_name`. If not, asking for another model is an error."""
    prefills: bool = field(default=False, kw_only=True)
    """Whether `max_tokens=0` only fills its cache, on this machine. It also needs `describe`."""
    open_raw: Callable[[Turn, Role], RawBackend | None] | None = field(default=None, kw_only=True)
    """Opens a role's model for raw prompts. Returns `None` if no model is set for the role.

    If no backend has a `completion` model, the preferred backend's `chat` model is used.
    """
    describe: Callable[[Role], Model | None] | None = field(default=None, kw_only=True)
    """Describes what `open_raw` would open, without loading, downloading or connecting.

    Raise `NoModel` if that is not possible, or if opening it would start a download.
    """


@frozen
class Passage:
    """A search result. Lines count from 1, and `end_line` is included."""

    path: str
    start_line: int
    end_line: int
    text: str
    score: float
    symbol: str = ""
    """The definition that encloses it, if any."""


class Retriever(Protocol):
    """Searches the project. onyx-rag supplies it."""

    def search(self, query: str, turn: Turn, *, limit: int = 5, wait: bool = True) -> list[Passage]:
        """Return the best passages first, and none that is stale or hidden.

        With `wait=False`, answer at once from what is already indexed, and start no model.
        """

    def keep_fresh(self) -> None:
        """Index in the background from now on, and download the embedding model if need be.

        A long-lived front end calls this once. Otherwise that work starts at the second question,
        and downloads nothing.
        """


class TextIndex(Protocol):
    """Tells a search for exact text which files it need not read. onyx-rag supplies it."""

    def without(self, texts: Sequence[str]) -> Mapping[str, str]:
        """Return files that lack one of `texts`, even when `folded`, each with its stamp then.

        Skip a file only if `Workspace.stamps` still gives that stamp. A file that is not listed
        may or may not hold the texts.
        """


class GgufEmbedder(Protocol):
    """Runs GGUF embedding models. onyx-models supplies it."""

    def embed(self, model: Path, texts: Sequence[str], turn: Turn) -> list[list[float]]:
        """Return a unit vector for each text. A text that is too long is truncated."""


class EmbeddingModels(Protocol):
    """Manages the embedding models of search. onyx-rag supplies it."""

    def use(self, name: str) -> None:
        """Download this one if need be, and switch to it. `name` may be the path of a GGUF file."""


class ModelServers(Protocol):
    """Talks to model servers. onyx-external supplies it."""

    def list_models(self, url: str) -> tuple[str, list[str] | None]:
        """The address as it should be saved, and the names of the server's chat models.

        The names are `None` if it wants a key that is not stored. A failure is an `OnyxError`.
        """


class Documents(Protocol):
    """An editor's buffers, saved or not. See `Workspace.through`.

    Paths are real and absolute, and never those of hidden files. Texts have no byte-order mark.

    A search calls `read` for every file. Two optional members make it quicker: `lists_all = True`
    promises that `held` misses none, and `prefetch(paths)` is told which files are read next.
    """

    def held(self) -> Collection[Path]:
        """The files known to be open. An editor that cannot list them all may give fewer."""

    def read(self, path: Path) -> str | None:
        """The buffer's text, or `None` to read the disk."""

    def write(self, path: Path, old: str, new: str) -> None:
        """Replace `old`, which `read` gave. Raise `OnyxError` if the buffer has changed since."""

    def forget(self, path: Path) -> None:
        """The file has been deleted, so stop serving any buffer that is left for it."""


@frozen(kw_only=True)
class McpServer:
    """How to reach an MCP server: by `argv` over stdio, or else by `url`."""

    name: str
    transport: Literal["stdio", "http", "sse"] = "stdio"
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = field(factory=dict, repr=False)
    url: str = ""
    headers: Mapping[str, str] = field(factory=dict, repr=False)


class McpServers(Protocol):
    """Runs MCP servers, and offers their tools to the model. onyx-agent supplies it."""

    def attach(self, session: str, servers: Sequence[McpServer]) -> None:
        """Set the servers that only this session has. `[]` removes them."""

    def preview_file(self, path: Path) -> dict[str, str]:
        """The command line or host of each server that `import_file` would copy, by name."""

    def import_file(self, path: Path) -> None:
        """Copy the servers that another program defines in this file to those of the user."""


class Sandbox(Protocol):
    """Confines child processes. onyx-sandbox supplies it."""

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        """Return the confined launch, or raise `OnyxError` saying what to install."""


@frozen
class Write:
    """A file's modification times, in nanoseconds, around a child's work on it.

    A missing file has 0, as has a folder or a socket. `None` means that the work began before the
    watch, or has not ended.
    """

    before: int | None
    after: int | None


class WriteTracker(Protocol):
    """Knows which project files are changed by children whose confinement `logs_writes`."""

    def watch(self) -> AbstractContextManager[Callable[[], Mapping[str, Sequence[Write]] | None]]:
        """Gives a function for the writes so far, by absolute path, or `None` if it cannot tell."""
