"""What a server and its model turned out to be."""

from enum import Enum

from attrs import frozen

from onyx_external._address import Address
from onyx_kernel import Model


class Kind(Enum):
    OLLAMA = "Ollama"
    LM_STUDIO = "LM Studio"
    LLAMA_SERVER = "llama-server"
    VLLM = "vLLM"
    GENERIC = "OpenAI-compatible server"


@frozen(kw_only=True)
class Profile:
    kind: Kind
    model: Model
    window_known: bool = True
    settled: bool = True
    """False while the model is not loaded, and its real window cannot be learned yet."""
    forwards_to: Address | None = None
    """The cloud to which the server passes prompts on."""
