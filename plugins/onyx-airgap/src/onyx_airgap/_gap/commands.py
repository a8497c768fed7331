"""`onyx airgap`."""

import click

from onyx_airgap._gap.settings import AIR_GAP, ALLOWED_HOSTS
from onyx_kernel import Confinement, Launch, Onyx, OnyxError, Sandbox

_UNPROVEN = """
Nothing was sent off this machine. This check cannot prove that:
- native code inside Onyx's process, or a plugin that sets out to escape, stays offline;
- a program on this machine that Onyx talks to, such as a model server, passes nothing on;
- a socket that a plugin opened by itself before the air gap went on has closed.
For those, use a firewall."""


@click.group()
def airgap() -> None:
    """Block all network access, and verify that."""


@airgap.command()
@click.pass_obj
def on(onyx: Onyx) -> None:
    """Turn the air gap on. It applies to any running Onyx too."""
    _switch(onyx, True)


@airgap.command()
@click.pass_obj
def off(onyx: Onyx) -> None:
    """Turn the air gap off."""
    _switch(onyx, False)


@airgap.command()
@click.pass_obj
def status(onyx: Onyx) -> None:
    """Show whether the air gap is on, and which hosts are allowed."""
    if not onyx.settings[AIR_GAP]:
        onyx.host.show("The air gap is off. Turn it on with `onyx airgap on`.")
        return
    onyx.host.show(f"The air gap is on, set in {onyx.settings.origin(AIR_GAP)}.")
    if allowed := onyx.settings[ALLOWED_HOSTS]:
        onyx.host.show(f"Loopback is allowed, and so are: {', '.join(allowed)}.")
    else:
        onyx.host.show(f"Only loopback is allowed. To add a host, list it in {ALLOWED_HOSTS.key}.")
    onyx.host.show(_children(onyx))


@airgap.command()
@click.pass_obj
def verify(onyx: Onyx) -> None:
    """Test each layer of the air gap. Nothing leaves this machine."""
    from onyx_airgap._gap.probes import findings

    if not onyx.settings[AIR_GAP]:
        onyx.host.show("The air gap is off. These checks show only what it would do if it were on.")
    failed = False
    for finding in findings(onyx):
        line = f"The {finding.layer} {finding.claim}."
        onyx.host.show(
            f"FAILED  {line} {finding.failure}" if finding.failure else f"ok      {line}"
        )
        failed |= bool(finding.failure)
    onyx.host.show(_UNPROVEN)
    if not onyx.settings[AIR_GAP]:
        raise OnyxError("The air gap is off. Turn it on with `onyx airgap on`.")
    if allowed := onyx.settings[ALLOWED_HOSTS]:
        onyx.host.show(f"You have allowed these hosts: {', '.join(allowed)}.")
    if failed:
        raise OnyxError("The air gap is incomplete: see the lines marked FAILED.")


def _switch(onyx: Onyx, wanted: bool) -> None:
    path = onyx.settings.save(AIR_GAP.key, wanted)
    if onyx.settings[AIR_GAP] != wanted:
        raise OnyxError(
            f"Saved in {path}, but the air gap is still {'off' if wanted else 'on'} here:"
            f" {AIR_GAP.key} is set in {onyx.settings.origin(AIR_GAP)}."
        )
    onyx.host.show(f"The air gap is on. {_children(onyx)}" if wanted else "The air gap is off.")


def _children(onyx: Onyx) -> str:
    try:
        onyx.get(Sandbox).confine(Launch([onyx.python], "status"), Confinement(network=False))
    except OnyxError as error:
        return (
            "There is no sandbox, so shell commands and MCP servers are refused, and Onyx's own"
            f" engine and git run without one. {error}"
        )
    return "Child processes get no network."
