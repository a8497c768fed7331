"""The settings that choose a server and a model."""

from onyx_external._address import parse_address
from onyx_kernel import Scope, Setting


def _url(value: object) -> str:
    """Checked as a setting, so that `onyx config set` never writes a password to a file."""
    if not isinstance(value, str):
        raise ValueError("must be a string")
    if url := value.strip():
        parse_address(url)
    return url


URL = Setting(
    "onyxcode.ai.external.url",
    "",
    "The model server to ask instead of the local engine, such as http://localhost:11434.",
    workspace=Scope.TRUSTED,
    parse=_url,
)
MODEL = Setting(
    "onyxcode.ai.external.model",
    "",
    "The server's model to use. When empty, the first chat model that it has loaded.",
    workspace=Scope.TRUSTED,
)
COMPLETION_MODEL = Setting(
    "onyxcode.ai.external.completionModel",
    "",
    "The server's model for code completion.",
    workspace=Scope.TRUSTED,
)
NEXT_EDIT_MODEL = Setting(
    "onyxcode.ai.external.nextEditModel",
    "",
    "The server's model for next-edit prediction.",
    workspace=Scope.TRUSTED,
)
ROLE_MODELS = {"chat": MODEL, "completion": COMPLETION_MODEL, "nextEdit": NEXT_EDIT_MODEL}
CONTEXT_SIZE = Setting(
    "onyxcode.ai.external.contextSize",
    0,
    "The context window in tokens, for Ollama and servers that do not report one."
    " With 0, Onyx decides.",
    workspace=Scope.TRUSTED,
    bounds=(0, 16_777_216),
)
