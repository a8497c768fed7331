"""Local models: finds, downloads and compares GGUF models, and answers from them."""

from collections.abc import Callable
from typing import Any

import click

from onyx_kernel import (
    BackendOffer,
    Check,
    GgufEmbedder,
    Onyx,
    Prompt,
    Purpose,
    Setting,
    StatusItem,
    hookimpl,
)
from onyx_models import _hookspecs, _settings
from onyx_models._commands.engine import engine
from onyx_models._commands.models import models
from onyx_models._compare.command import compare
from onyx_models._compare.contest import Contest
from onyx_models._embedder import LocalEmbedder
from onyx_models._engine.connection import Connection
from onyx_models._local import LocalModels, model_label
from onyx_models._setup.command import greet, setup
from onyx_models._store.upgrade import Upgrade


@hookimpl
def register_settings() -> tuple[Setting[Any], ...]:
    return _settings.ALL


@hookimpl
def register_hookspecs() -> object:
    return _hookspecs


@hookimpl
def register_commands() -> list[click.Command]:
    return [models, setup, compare, engine]


@hookimpl
def register_services(onyx: Onyx) -> dict[type, Callable[[], object]]:
    return {
        Connection: lambda: Connection(onyx),
        LocalModels: lambda: LocalModels(onyx),
        GgufEmbedder: lambda: LocalEmbedder(onyx),
        Contest: lambda: Contest(onyx),
        Upgrade: lambda: Upgrade(onyx),
    }


@hookimpl(tryfirst=True)  # During a comparison, this offer must win.
def register_backends(onyx: Onyx) -> list[BackendOffer]:
    local, fallback = onyx.get(LocalModels), not onyx.get(Contest).is_running
    return [
        BackendOffer(
            "local",
            local.open,
            fallback=fallback,
            takes_model_name=True,
            prefills=True,
            open_raw=local.open_raw,
            describe=local.describe,
        )
    ]


@hookimpl(tryfirst=True)  # The others size their context to the model.
def on_prompt(onyx: Onyx, prompt: Prompt) -> None:
    if prompt.purpose is Purpose.TURN and not (prompt.is_preview or onyx.get(Contest).is_running):
        onyx.get(Upgrade).report(prompt.turn.host)


@hookimpl
def forget_session(onyx: Onyx, session: str) -> None:
    onyx.get(LocalModels).forget_session(session)


@hookimpl
def before_attended_command(onyx: Onyx, name: str) -> None:
    greet(onyx, name)


@hookimpl
def status_items(onyx: Onyx) -> list[StatusItem]:
    model = StatusItem("local-model", f"Local model: {model_label(onyx)}")
    return [model, *onyx.get(Upgrade).pills()]


@hookimpl
def run_checks(onyx: Onyx) -> list[Check]:
    from onyx_models._checkup import checks

    return list(checks(onyx))
