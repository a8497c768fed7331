"""`onyx engine`: the process that runs local models for all terminals and editors."""

import json
from contextlib import closing, suppress
from typing import Any

import click

from onyx_kernel import Cancellation, Onyx, OnyxError

_ANSWER_SECONDS = 10
_STOPPING_SECONDS = 30


@click.group(invoke_without_command=True)
@click.pass_context
def engine(context: click.Context) -> None:
    """Show, start or stop the shared local engine."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@engine.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def status(onyx: Onyx, as_json: bool) -> None:
    """Show its process id, clients and loaded models."""
    found = _status(onyx)
    if as_json:
        onyx.host.show(json.dumps(found), "json")
    elif found["pid"] is None:
        onyx.host.show("The engine is not running. It starts when a local model is needed.")
    else:
        onyx.host.show(
            f"The engine is running as process {found['pid']}.\nClients: {found['clients']}\n"
            f"Models: {', '.join(found['models']) or 'none'}"
        )


@engine.command()
@click.pass_obj
def start(onyx: Onyx) -> None:
    """Keep it running until `stop`, so that models stay loaded between commands."""
    from onyx_models._engine.launch import shared_engine

    if not (channel := shared_engine(onyx, Cancellation(), keep=True)):
        raise OnyxError(
            f"The engine cannot be shared here: that needs a Unix socket in {onyx.home}, in a"
            " folder that only you can enter. Each command starts an engine of its own."
        )
    channel.close(_ANSWER_SECONDS)
    onyx.host.notify("The engine is running, and stays up until `onyx engine stop`.")


@engine.command()
@click.pass_obj
def stop(onyx: Onyx) -> None:
    """Stop it now. An open chat or editor starts it again when it needs a model."""
    from onyx_kernel.channel import Channel

    if not (channel := Channel.find(onyx, "engine")):
        onyx.host.notify("The engine is not running.")
        return
    with closing(channel):
        with suppress(OnyxError):  # It answers by hanging up.
            channel.call("stop", {}, Cancellation(), _STOPPING_SECONDS)
        if channel.alive:
            raise _stuck(channel.pid)
    onyx.host.notify("Stopped the engine.")


def _status(onyx: Onyx) -> dict[str, Any]:
    from onyx_kernel.channel import Channel

    if channel := Channel.find(onyx, "engine"):
        with closing(channel):
            with suppress(OnyxError):  # It may be just exiting.
                found: dict[str, Any] = channel.call("status", {}, Cancellation(), _ANSWER_SECONDS)
                return found | {"pid": channel.pid or found["pid"]}
            if channel.alive:
                raise _stuck(channel.pid)
    return {"pid": None, "clients": 0, "models": []}


def _stuck(pid: int | None) -> OnyxError:
    remedy = f"End it with `kill -9 {pid}`." if pid else "The next question will replace it."
    return OnyxError(f"The engine does not answer. {remedy}")
