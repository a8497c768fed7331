"""Protocols through which plugins that do not know each other meet."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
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
]


@frozen
class Model:
    name: str
    window: int
    """The live context size in tokens, prompt and reply together."""
    parameters: int | None = field(default=None, kw_only=True)
    """How many weights it has, where that is known."""
    remote: bool = field(default=False, kw_only=True)
    """Whether prompts leave this machine."""
    has_tool_template: bool = field(default=True, kw_only=True)
    """False when it is known never to have been taught tools, and so calls them poorly."""
    takes_images: bool = field(default=False, kw_only=True)
    """Whether it can be sent `Message.images`. True also where a server does not say."""
    controls: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)
    """The spellings of its control tokens, as far as they are known."""


@frozen
class Finish:
    """The end of a stream. `reason` is `stop`, `length` or `tool_calls`."""

    reason: str = "stop"
    tokens_in: int | None = field(default=None, kw_only=True)
    tokens_out: int | None = field(default=None, kw_only=True)
    tokens_cached: int = field(default=0, kw_only=True)


@frozen
class Reasoning:
    """A piece of what a model thinks before it answers, from a backend that tells it apart.

    An empty one, sent first, says that the reply does not begin inside reasoning.
    """

    text: str


class Retraction(str):
    """An empty piece of a `Reply`, which says that all the pieces before it were reasoning.

    A server may send reasoning with no opening tag, so that only its end gives it away.
    """


class Overflow(OnyxError):
    """The prompt was longer than the backend had counted, and the model wrote nothing.

    The backend has since corrected its count, so the prompt may fit if it is sent again.
    """


class Backend(Protocol):
    """A loaded model."""

    @property
    def model(self) -> Model: ...

    def count_tokens(self, text: str) -> int:
        """Count exactly, or else guess high."""

    def stream(
        self, request: Request
    ) -> Generator[str | Reasoning | ToolCall | Finish, None, None]:
        """Yield text, reasoning and tool calls, then one `Finish`.

        The kernel finds any reasoning and calls that are left in the text.
        Stop work when the generator is closed, or when the turn is cancelled. Report a failure
        by raising `OnyxError`.
        """


class RawBackend(Protocol):
    """A loaded model that continues raw prompts."""

    @property
    def model(self) -> Model: ...

    def count_tokens(self, text: str) -> int:
        """Count exactly, or else guess high."""

    def complete(self, prompt: RawPrompt) -> Generator[str | Finish, None, None]:
        """As `Backend.stream`. The kernel cuts the text at `prompt.stop`, if you do not.

        Never cut a prompt that is too long: raise `OnyxError`.
        """


@frozen
class BackendOffer:
    """`open` runs before each request, so it should keep what it loads in a service."""

    name: str
    open: Callable[[Turn], Backend]
    fallback: bool = field(default=False, kw_only=True)
    """Use this only when nothing else is on offer."""
    takes_model_name: bool = field(default=False, kw_only=True)
    """Whether `open` honours `Turn.model_name`. If not, asking for another model is an error."""
    open_raw: Callable[[Turn, Role], RawBackend | None] | None = field(default=None, kw_only=True)
    """Opens a role's model for raw prompts, or returns `None` if the user has named none for it.

    When no offer has one for `completion`, the preferred offer is asked for that of `chat`.
    """
    describe: Callable[[Role], Model | None] | None = field(default=None, kw_only=True)
    """What `open_raw` would open, told without loading, downloading or connecting.

    Raise `NoModel` if that cannot be told, or if opening it would start a download.
    """


@frozen
class Passage:
    """Part of a file, as the turn's view has it now. Lines count from 1, and include the last."""

    path: str
    start_line: int
    end_line: int
    text: str
    score: float
    symbol: str = ""
    """The definition that encloses it, if any."""


class Retriever(Protocol):
    """Searches the project."""

    def search(self, query: str, turn: Turn, *, limit: int = 5, wait: bool = True) -> list[Passage]:
        """The best passages first, and none that is stale or hidden.

        With `wait=False` it answers at once from what is ready, and starts no model.
        """

    def keep_fresh(self) -> None:
        """Index in the background from now on. A long-lived front end calls this once."""


class GgufEmbedder(Protocol):
    """Runs embedding models that are GGUF files."""

    def embed(self, model: Path, texts: Sequence[str], turn: Turn) -> list[list[float]]:
        """A vector of length 1 for each text. A text too long for the model loses its end."""


class EmbeddingModels(Protocol):
    """The models that search by meaning."""

    def use(self, name: str) -> None:
        """Download this one if need be, and switch to it. `name` may be the path of a GGUF file."""


class ModelServers(Protocol):
    """Speaks to model servers."""

    def list_models(self, url: str) -> tuple[str, list[str] | None]:
        """The address as it should be saved, and the names of the server's chat models.

        The names are `None` if it wants a key that is not stored. A failure is an `OnyxError`.
        """


class Documents(Protocol):
    """An editor's buffers, saved or not. See `Workspace.through`.

    Paths are real and absolute, and never those of hidden files. Texts have no byte-order mark.
    """

    def held(self) -> Collection[Path]:
        """The files known to be open. An editor that cannot list them may give fewer."""

    def read(self, path: Path) -> str | None:
        """The editor's text, or `None` to have the disk read."""

    def write(self, path: Path, old: str, new: str) -> None:
        """Replace `old`, which `read` gave. Raise `OnyxError` if the text has since moved on."""

    def forget(self, path: Path) -> None:
        """The file has been deleted, so a buffer that is left over must not stand in for it."""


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
    """Runs MCP servers, and offers their tools to the model."""

    def attach(self, session: str, servers: Sequence[McpServer]) -> None:
        """Replace the servers that only this session has. One that is unusable gets a notice."""

    def preview_file(self, path: Path) -> dict[str, str]:
        """The command line or host of each server that `import_file` would copy, by name."""

    def import_file(self, path: Path) -> None:
        """Copy the servers that another program defines in this file to those of the user."""


class Sandbox(Protocol):
    """Confines child processes."""

    def confine(self, launch: Launch, confinement: Confinement) -> Launch:
        """Return the confined launch, or raise `OnyxError` saying what to install."""
