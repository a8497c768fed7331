"""`onyx license issuer`, for distributors."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onyx_kernel import Onyx, OnyxError
from onyx_license import _entries as entries
from onyx_license._issuer_file import server_url
from onyx_license._token import sign

if TYPE_CHECKING:
    from onyx_license._issuer.folder import Folder
    from onyx_license._issuer.mail import Mailer

_HOST, _PORT = "127.0.0.1", 8750
_PASSWORD = "ONYX_SMTP_PASSWORD"

_folder_argument = click.argument("folder", metavar="DIR")
_email_option = click.option("--email", required=True, help="The customer's address.")


def _mail_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--smtp-user", default="", help=f"Its password is read from {_PASSWORD}."),
        click.option("--smtp-port", type=click.IntRange(1, 65535), default=25, show_default=True),
        click.option("--smtp-host", default=_HOST, show_default=True),
        click.option("--sender", default="onyx@localhost", show_default=True, help="Mail's From."),
    ):
        command = option(command)
    return command


def _customer_options(command: Callable[..., None]) -> Callable[..., None]:
    by_email = click.option("--email", help="Every licence of this address, in place of CODE.")
    return click.argument("code", nargs=-1)(by_email(command))


@click.group()
def issuer() -> None:
    """Issue licences, as a distributor."""


@issuer.command()
@_folder_argument
@click.option(
    "--url", default=f"http://{_HOST}:{_PORT}", show_default=True, help="Where users reach `serve`."
)
@click.option("--offline-url", default="", help="Your page for getting an offline file.")
@click.pass_obj
def init(onyx: Onyx, folder: str, url: str, offline_url: str) -> None:
    """Make a key pair, a database and the public DIR/issuer.json."""
    from onyx_license._issuer.folder import create_folder

    try:
        address = server_url(url)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    onyx.host.show(str(create_folder(_path(onyx, folder), address, offline_url)))
    onyx.host.notify("Give users that file. Back up the rest of the folder, and keep it secret.")


@issuer.command()
@_folder_argument
@_email_option
@click.option("--send", is_flag=True, help="Email the code too.")
@_mail_options
@click.pass_obj
def issue(onyx: Onyx, /, folder: str, email: str, send: bool, **mail: Any) -> None:
    """Record a purchase, and print its activation code."""
    from onyx_license._issuer import sales
    from onyx_license._issuer.mail import codes_letter

    address, mailer = entries.email_address(email), _mailer(onyx, **mail) if send else None
    code = sales.issue(_open(onyx, folder), address)
    onyx.host.show(entries.grouped(code))
    if mailer:
        mailer.send(codes_letter(address, [code]))


@issuer.command()
@_folder_argument
@_customer_options
@click.pass_obj
def revoke(onyx: Onyx, folder: str, code: tuple[str, ...], email: str | None) -> None:
    """End a licence. Its devices lose Pro at their next refresh."""
    from onyx_license._issuer import sales

    customer = _customer(code, email)
    onyx.host.show(f"Licences revoked: {sales.revoke(_open(onyx, folder), customer)}")


@issuer.command()
@_folder_argument
@_customer_options
@click.pass_obj
def release(onyx: Onyx, folder: str, code: tuple[str, ...], email: str | None) -> None:
    """Free every slot, for a customer who has lost all their devices."""
    from onyx_license._issuer import sales

    customer = _customer(code, email)
    onyx.host.show(f"Slots freed: {sales.release(_open(onyx, folder), customer)}")


@issuer.command("offline-file")
@_folder_argument
@_email_option
@click.option("--machine", required=True, metavar="ID", help="From `onyx license machine-id`.")
@click.pass_obj
def offline_file(onyx: Onyx, folder: str, email: str, machine: str) -> None:
    """Print a licence file for one machine, valid for 365 days."""
    address, bound_to = entries.email_address(email), entries.machine_id(machine)
    onyx.host.show(sign(_open(onyx, folder).key, address, bound_to, "offline", time.time()))


@issuer.command()
@_folder_argument
@click.option("--host", default=_HOST, show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=_PORT, show_default=True)
@_mail_options
@click.pass_obj
def serve(onyx: Onyx, /, folder: str, host: str, port: int, **mail: Any) -> None:
    """Run the activation server."""
    try:
        from onyx_license._issuer import web
    except ModuleNotFoundError as error:
        raise OnyxError(f"{error}. The server needs the extra onyx-license[server].") from None
    opened = _open(onyx, folder)
    with opened.transaction():
        pass  # A missing database should stop the start, not the first customer.
    web.serve(onyx, opened, _mailer(onyx, **mail), host, port)


def _path(onyx: Onyx, folder: str) -> Path:
    return onyx.folder / Path(folder).expanduser()


def _open(onyx: Onyx, folder: str) -> Folder:
    from onyx_license._issuer.folder import Folder

    return Folder(_path(onyx, folder))


def _customer(code: tuple[str, ...], email: str | None) -> str:
    if bool(code) == bool(email):
        raise click.UsageError("Give either CODE or --email.")
    return entries.email_address(email) if email else entries.activation_code("".join(code))


def _mailer(onyx: Onyx, sender: str, smtp_host: str, smtp_port: int, smtp_user: str) -> Mailer:
    from onyx_license._issuer.mail import Mailer

    password = os.environ.get(_PASSWORD, "")
    if smtp_user and not (password and (smtp_user + password).isascii()):
        raise OnyxError(f"Set {_PASSWORD} to the password of {smtp_user}. Both must be ASCII.")
    mailer = Mailer(onyx, entries.email_address(sender), smtp_host, smtp_port, smtp_user, password)
    mailer.check_allowed()
    return mailer
