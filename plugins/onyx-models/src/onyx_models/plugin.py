"""The local engine: answers from a GGUF model on this machine, downloading it on first use."""

from collections.abc import Callable
from typing import Any

from onyx_kernel import BackendOffer, GgufEmbedder, Onyx, Setting, StatusItem, hookimpl
from onyx_models import _settings
from onyx_models._embedder import LocalEmbedder
from onyx_models._local import LocalModels, model_label


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    return _settings.ALL


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {LocalModels: lambda: LocalModels(onyx), GgufEmbedder: lambda: LocalEmbedder(onyx)}


@hookimpl
def register_backends(onyx: Onyx) -> list[BackendOffer]:
    models = onyx.get(LocalModels)
    return [BackendOffer("local", models.open, fallback=True, open_raw=models.open_raw)]


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    return [StatusItem("local-model", f"Local model: {model_label(onyx)}")]
