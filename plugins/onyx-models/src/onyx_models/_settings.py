"""The local engine's settings."""

from typing import Any

from onyx_kernel import Scope, Setting

ALL_LAYERS = -1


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
MODELS_PATH = Setting(
    "onyxcode.ai.modelsPath",
    "",
    "The folder of downloaded models. Empty means models/ in Onyx's home.",
    workspace=Scope.TRUSTED,
)
CONTEXT_SIZE = Setting(
    "onyxcode.ai.contextSize",
    8192,
    "The context window in tokens, if the model was trained for that many.",
    workspace=Scope.TRUSTED,
    bounds=(256, 1 << 20),
)
GPU_LAYERS = Setting[int | str](
    "onyxcode.ai.gpuLayers",
    "auto",
    "How many layers run on the GPU. With auto, all do if the engine was built for one.",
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
ALL = (MODEL, MODELS_PATH, CONTEXT_SIZE, GPU_LAYERS, FLASH_ATTENTION, THREADS, PROMPT_CACHE)
