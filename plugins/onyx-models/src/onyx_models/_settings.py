"""The local engine's settings."""

from typing import Any

from onyx_kernel import Scope, Setting


def _window(value: Any) -> int:
    if type(value) is int and (value == 0 or 256 <= value <= 1 << 20):
        return value
    raise ValueError(f"must be 0, or from 256 to {1 << 20}")


def _layers(value: Any) -> int | str:
    if str(value).lower() == "auto":
        return "auto"
    if type(value) is int and 0 <= value <= 10_000:
        return value
    raise ValueError('must be "auto" or a number of layers')


MODEL = Setting(
    "onyxcode.ai.model",
    "",
    "A catalog name or the path of a GGUF file. Empty means the default for this hardware.",
    workspace=Scope.TRUSTED,
)
COMPLETION_MODEL = Setting(
    "onyxcode.ai.completionModel",
    "",
    "The model that completes code as you type. Empty means the chat model.",
    workspace=Scope.TRUSTED,
)
NEXT_EDIT_MODEL = Setting(
    "onyxcode.ai.nextEditModel",
    "",
    "The model that predicts the next edit. Empty means none.",
    workspace=Scope.TRUSTED,
)
ROLE_MODELS = {"chat": MODEL, "completion": COMPLETION_MODEL, "nextEdit": NEXT_EDIT_MODEL}
DRAFT_MODEL = Setting(
    "onyxcode.ai.draftModel",
    "",
    "A small model with the same vocabulary, which guesses ahead for the others. Empty means none.",
    workspace=Scope.TRUSTED,
)
DRAFT_MAX = Setting(
    "onyxcode.ai.draftMax",
    8,
    "The most tokens that the draft model guesses at once.",
    bounds=(0, 63),
)
SPECULATION = Setting(
    "onyxcode.ai.speculativeDecoding.enabled",
    True,
    "Guess tokens ahead, from the prompt or the draft model, while that is faster.",
)
IDLE_MINUTES = Setting(
    "onyxcode.ai.idleUnloadMinutes",
    30.0,
    "Unload a model that has not been used for this long. 0 keeps it loaded.",
    bounds=(0, 1 << 20),
)
MODELS_PATH = Setting(
    "onyxcode.ai.modelsPath",
    "",
    "The folder of downloaded models. Empty means models/ in Onyx's home.",
    workspace=Scope.TRUSTED,
)
CONTEXT_SIZE = Setting(
    "onyxcode.ai.contextSize",
    0,
    "The context window in tokens. 0 sizes it to the model and the memory, up to 32,768.",
    workspace=Scope.TRUSTED,
    parse=_window,
)
KV_CACHE = Setting(
    "onyxcode.ai.kvCacheType",
    "auto",
    "auto, f16 or q8_0. With auto, it is q8_0 only where that allows a longer window.",
    workspace=Scope.TRUSTED,
    choices=("auto", "f16", "q8_0"),
)
GPU_LAYERS = Setting[int | str](
    "onyxcode.ai.gpuLayers",
    "auto",
    "How many layers run on the GPU. With auto, as many as its free memory holds.",
    workspace=Scope.TRUSTED,
    parse=_layers,
)
FLASH_ATTENTION = Setting(
    "onyxcode.ai.flashAttention",
    "auto",
    "auto, on or off. With auto, it is on where it is faster.",
    workspace=Scope.TRUSTED,
    choices=("auto", "on", "off"),
)
THREADS = Setting(
    "onyxcode.ai.threads",
    0,
    "The engine's CPU threads. 0 means one for each physical core.",
    bounds=(0, 1024),
)
PROMPT_CACHE = Setting(
    "onyxcode.ai.promptCacheMB",
    1024,
    "Disk space for what the model has already read. 0 keeps none.",
    bounds=(0, 1 << 20),
)
ENGINE = Setting(
    "onyxcode.ai.engine",
    "auto",
    "shared, private or auto. With auto, the onyx command shares one engine with other terminals"
    " and editors, and a program that embeds Onyx has its own.",
    choices=("auto", "shared", "private"),
)
COMPLETED = Setting(
    "onyxcode.onboarding.completed",
    False,
    "Whether the setup wizard has been run or skipped. While false, it opens at the next start.",
)
OF_A_LOADED_MODEL: tuple[Setting[Any], ...] = (
    DRAFT_MODEL,
    DRAFT_MAX,
    SPECULATION,
    MODELS_PATH,
    CONTEXT_SIZE,
    KV_CACHE,
    GPU_LAYERS,
    FLASH_ATTENTION,
    THREADS,
    PROMPT_CACHE,
)
"""A change to any of these loads the model afresh."""
ALL: tuple[Setting[Any], ...] = (
    *ROLE_MODELS.values(),
    IDLE_MINUTES,
    ENGINE,
    COMPLETED,
    *OF_A_LOADED_MODEL,
)

# Other plugins own these, and may be absent.
BACKEND = "onyxcode.ai.backend"
SERVER_URL = "onyxcode.ai.external.url"
SERVER_MODEL = "onyxcode.ai.external.model"
