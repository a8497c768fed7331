"""`onyx license`, for users."""

from __future__ import annotations

import copy
import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click
from attrs import asdict

from onyx_kernel import Onyx, OnyxError, Terminal
from onyx_license import _entries as entries
from onyx_license._client.machine import this_machine
from onyx_license._client.messages import expiry_notice, overview
from onyx_license._client.wallet import Wallet
from onyx_license._issuer_file import issuer_path
from onyx_license._token import License, token_in

if TYPE_CHECKING:
    from onyx_license._client.account import Account

_LARGEST_FILE = 65_536
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("license", invoke_without_command=True)
@click.pass_context
def license_(context: click.Context) -> None:
    """Show, activate and manage your Pro licence."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@license_.command()
@_json_option
@click.pass_obj
def status(onyx: Onyx, as_json: bool) -> None:
    """Show the tier and the licence. No server is contacted."""
    held, now = None, time.time()
    text = "Tier: Free\nNo licence issuer is set, so every feature is available."
    if gated := issuer_path(onyx) is not None:
        wallet = Wallet(onyx)
        wallet.reconcile()
        held = wallet.held()
        text = overview(held, wallet.issuer, now)
        if held and now < held.expires and (notice := expiry_notice(held, wallet.issuer, now)):
            onyx.host.notify(notice)
    facts = {
        "tier": "pro" if held and now < held.expires else "free",
        "gated": gated,
        "email": held and held.email,
        "source": held and held.source,
        "expires": held and held.last_day,
        "machine_id": this_machine(onyx.home),
    }
    onyx.host.show(json.dumps(facts) if as_json else text, "json" if as_json else None)


@license_.command("machine-id")
@click.pass_obj
def machine_id(onyx: Onyx) -> None:
    """Print this device's id, which an offline file is made for."""
    onyx.host.show(this_machine(onyx.home))


@license_.command()
@click.argument("code", nargs=-1)
@click.option("--email", help="The address that you bought with.")
@click.option("--verification", metavar="DIGITS", help="The six digits that were emailed to you.")
@click.pass_obj
def activate(
    onyx: Onyx, code: tuple[str, ...], email: str | None, verification: str | None
) -> None:
    """Activate Pro with the code from your purchase."""
    if active := Wallet(onyx).active():
        _offer_instead(onyx, active)
        return
    account = _account(onyx)
    account.check_may_activate()
    purchase = entries.activation_code("".join(code) or _asked(onyx, "Activation code", "CODE"))
    address = entries.email_address(email or _asked(onyx, "Purchase email", "--email"))
    if not verification:
        account.send_verification(purchase, address)
        onyx.host.notify(f"A six-digit code is on its way to {address}.")
        if not _can_prompt(onyx):
            onyx.host.notify("To finish, run this command again with `--verification DIGITS`.")
            return
        verification = _asked(onyx, "Verification code", "--verification")
    granted = account.activate(purchase, address, entries.verification_code(verification))
    onyx.host.show(f"Pro is active on this device, for {granted.email}.")


@license_.command("activate-file")
@click.argument("file")
@click.pass_obj
def activate_file(onyx: Onyx, file: str) -> None:
    """Activate Pro from an offline licence file."""
    wallet, path = Wallet(onyx), onyx.folder / Path(file).expanduser()
    try:
        token = _token_from(path)
        if wallet.check(token).source != "offline":
            raise OnyxError("It holds an online token, not an offline licence.")
        with wallet.locked():
            before, granted = wallet.held(), wallet.keep(token)
    except OnyxError as error:
        raise OnyxError(f"Could not activate {path}. {error}") from None
    onyx.host.show(f"Pro is active on this device, for {granted.email}, until {granted.last_day}.")
    if before and before.source == "online":
        onyx.host.notify("Its online slot stays taken until you remove it from another device.")
    if notice := expiry_notice(granted, wallet.issuer, time.time()):
        onyx.host.notify(notice)


@license_.command()
@click.pass_obj
def refresh(onyx: Onyx) -> None:
    """Renew the online licence now."""
    onyx.host.show(f"The licence is valid until {_account(onyx).refresh().last_day}.")


@license_.group(invoke_without_command=True)
@_json_option
@click.pass_context
def devices(context: click.Context, as_json: bool) -> None:
    """List your licence's devices, or remove one."""
    if context.invoked_subcommand:
        return
    onyx: Onyx = context.obj
    found = _account(onyx).devices()
    rows = [
        f"{d.id}  {d.label}  {d.platform}  {d.app_version}  last seen {d.last_seen}"
        + ("  (this device)" if d.current else "")
        for d in found
    ]
    if as_json:
        onyx.host.show(json.dumps([asdict(device) for device in found]), "json")
    else:
        onyx.host.show("\n".join(rows))


@devices.command()
@click.argument("device", metavar="ID")
@click.pass_obj
def remove(onyx: Onyx, device: str) -> None:
    """Have a link emailed that removes another device."""
    _account(onyx).request_removal(device)
    onyx.host.notify(
        "A link is on its way to your purchase email. Within 15 minutes, run"
        " `onyx license devices confirm LINK` on this device."
    )


@devices.command()
@click.argument("link")
@click.pass_obj
def confirm(onyx: Onyx, link: str) -> None:
    """Finish a removal, with the link from the email."""
    onyx.host.show(f"Removed {_account(onyx).confirm_removal(link)}. Its slot is free.")


@license_.command()
@click.pass_obj
def deactivate(onyx: Onyx) -> None:
    """Remove Pro from this device, and free its slot."""
    _account(onyx).deactivate()
    onyx.host.show("This device is on the Free tier. You can activate it again at any time.")


@license_.command()
@click.argument("address", metavar="[EMAIL]", required=False)
@click.option("--email", hidden=True)  # As `activate` takes it.
@click.pass_obj
def recover(onyx: Onyx, address: str | None, email: str | None) -> None:
    """Have a lost activation code emailed again."""
    account = _account(onyx)
    typed = address or email or _asked(onyx, "Purchase email", "EMAIL")
    account.recover(entries.email_address(typed))
    onyx.host.show(
        "Requested. If that address has a licence, its code will be emailed to it shortly."
    )


def shortcuts() -> list[click.Command]:
    """For `/activate` and the like. The shell's help lists them under `license` alone."""
    named = {c.name: c for c in (activate, activate_file, deactivate)} | {"manage-devices": devices}
    copies = [copy.copy(command) for command in named.values()]
    for name, command in zip(named, copies, strict=True):
        command.name, command.hidden = name, True
    return copies


def _account(onyx: Onyx) -> Account:
    from onyx_license._client.account import Account

    return Account(onyx)


def _offer_instead(onyx: Onyx, active: License) -> None:
    onyx.host.show(
        f"Pro is already active on this device, for {active.email}."
        " To use another code, run `onyx license deactivate` first."
    )
    offers: dict[str, click.Command] = {"View the licence": status}
    if active.source == "online":
        offers["Manage devices"] = devices
    if command := offers.get(onyx.host.choose("What next?", [*offers, "Close"]) or ""):
        click.get_current_context().invoke(command)


def _token_from(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise OnyxError(f"{error.strerror}.") from None
    if len(data) > _LARGEST_FILE:
        raise OnyxError(f"It is over {_LARGEST_FILE:,} bytes, too large to be a licence file.")
    if (token := token_in(data)) is None:
        raise OnyxError("It holds no complete licence. Save or copy the file again.")
    return token


def _can_prompt(onyx: Onyx) -> bool:
    # In an editor, standard input carries the protocol.
    return isinstance(onyx.host, Terminal) and sys.stdin.isatty() and sys.stderr.isatty()


def _asked(onyx: Onyx, label: str, parameter: str) -> str:
    if not _can_prompt(onyx):
        raise click.UsageError(f"Missing {parameter}: the {label.lower()}.")
    return str(click.prompt(label, err=True))
