"""Retrieval: searches the project, and brings the most relevant code into a prompt."""

from collections.abc import Callable
from typing import Any

import click

from onyx_kernel import (
    Check,
    EmbeddingModels,
    Onyx,
    Prompt,
    Purpose,
    Retriever,
    Setting,
    StatusItem,
    TextIndex,
    hookimpl,
)
from onyx_rag import _settings
from onyx_rag._commands import COMMANDS
from onyx_rag._embedding.commands import embeddings
from onyx_rag._parts import Parts


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    return _settings.ALL


@hookimpl
def register_commands() -> list[click.Command]:
    return [*COMMANDS, embeddings]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    def models() -> EmbeddingModels:
        from onyx_rag._embedding.folder import EmbeddingsFolder

        return EmbeddingsFolder(onyx)

    services: dict[type, Callable[[], object]] = {
        Parts: lambda: Parts(onyx),
        EmbeddingModels: models,
    }
    if onyx.settings[_settings.ENABLED]:
        services[Retriever] = services[TextIndex] = lambda: onyx.get(Parts).searcher
    return services


@hookimpl
def on_prompt(onyx: Onyx, prompt: Prompt) -> None:
    from onyx_rag._context import retrieved_context

    if prompt.purpose is Purpose.TURN:
        prompt.context += retrieved_context(onyx, prompt)


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    state = onyx.get(Parts).snapshot.summary() if onyx.settings[_settings.ENABLED] else "off"
    return [StatusItem("index", f"Index: {state}")]


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_rag._embedding.checkup import checks

    return checks(onyx)
