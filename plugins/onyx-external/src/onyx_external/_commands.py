"""`onyx external`."""

import sys

import click

from onyx_external._address import Address, parse_address
from onyx_external._key import forget_key, store_key
from onyx_external._servers import Servers
from onyx_external._settings import URL
from onyx_kernel import Onyx, OnyxError, Terminal, decode


@click.group()
def external() -> None:
    """Check the model server, and store its API key."""


@external.command()
@click.pass_obj
def check(onyx: Onyx) -> None:
    """Test the connection, and show the server and model in use."""
    address = _configured(onyx)
    profile = onyx.get(Servers).open(onyx.new_turn()).profile
    assumed = "" if profile.window_known else " (assumed)"
    onyx.host.show(
        f"Server: {profile.kind.value} at {address.root}\n"
        f"Model: {profile.model.name}\n"
        f"Context window: {profile.model.window:,} tokens{assumed}\n"
        f"Prompts leave this machine: {'yes' if profile.model.remote else 'no'}"
    )


# Extra arguments are taken only to refuse them: click's own error would print the key.
@external.command(context_settings={"allow_extra_args": True})
@click.option("--forget", is_flag=True, help="Delete the stored key.")
@click.pass_obj
def key(onyx: Onyx, forget: bool) -> None:
    """Store the server's API key, typed at a hidden prompt or piped in."""
    if click.get_current_context().args:
        raise click.UsageError("Type the key at the prompt, or pipe it in. Arguments get logged.")
    address = _configured(onyx)
    if forget:
        outcome = "Deleted the" if forget_key(onyx, address) else "There is no stored"
        onyx.host.show(f"{outcome} key for {address.origin}.")
        return
    store_key(onyx, address, _entered(onyx, address).strip())
    onyx.host.show(f"Stored the key for {address.origin}. It is sent to no other server.")


def _configured(onyx: Onyx) -> Address:
    if not (url := onyx.settings[URL]):
        raise OnyxError(f"No server is set. Run `onyx config set {URL.key} URL` first.")
    return parse_address(url)


def _entered(onyx: Onyx, address: Address) -> str:
    # In an editor, standard input carries the protocol.
    if not isinstance(onyx.host, Terminal):
        raise OnyxError("Run `onyx external key` in a terminal, where the key can be hidden.")
    if sys.stdin.isatty():
        return str(click.prompt(f"API key for {address.origin}", hide_input=True, err=True))
    return decode(sys.stdin.buffer.read())
