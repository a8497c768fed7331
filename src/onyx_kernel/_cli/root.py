"""The `onyx` command: builds the kernel, finds the subcommand, and turns errors into exit codes."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from typing import Any

import click

from onyx_kernel._builtin import catalog
from onyx_kernel._builtin.plugin import doctor
from onyx_kernel._cli.help import write_commands
from onyx_kernel._cli.terminal import Terminal, _attended
from onyx_kernel._errors import Cancelled, MissingPlugin, OnyxError, describe
from onyx_kernel._host import Host
from onyx_kernel._log import log_failure
from onyx_kernel._offers import missing_owner
from onyx_kernel._onyx import Onyx
from onyx_kernel._settings.jsonc import parse_value
from onyx_kernel._settings.setting import checked


class Root(click.Group):
    def __init__(self, build: Callable[..., Onyx]) -> None:
        super().__init__(
            "onyx",
            help="A private coding assistant that runs on your own machine.",
            context_settings={"help_option_names": ["-h", "--help"]},
            params=[
                click.Option(
                    ["-C", "folder"],
                    type=click.Path(exists=True, file_okay=False),
                    metavar="DIR",
                    is_eager=True,
                    help="Run as if started in DIR.",
                ),
                click.Option(
                    ["-s", "settings"],
                    multiple=True,
                    metavar="KEY=VALUE",
                    callback=_parse_settings,
                    is_eager=True,
                    help="Override a setting. VALUE is JSON, or else a string.",
                ),
                click.Option(
                    ["--trace"],
                    is_flag=True,
                    is_eager=True,
                    help="Show on stderr which plugin did what, and how long it took.",
                ),
            ],
        )
        click.version_option(package_name="onyx-kernel", message="onyx %(version)s")(self)
        self._build = build

    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        if option := super().get_help_option(ctx):
            option.is_eager = False  # The commands listed depend on -C and -s, wherever they stand.
        return option

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._commands(ctx))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = self._commands(ctx).items()
        write_commands(formatter, {n: c for n, c in commands if n not in catalog.CHAT_ONLY})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command = self._commands(ctx).get(cmd_name)
        except OnyxError as error:
            if cmd_name != doctor.name:
                raise
            ctx.obj = error  # Saying why Onyx cannot start is its job.
            return doctor
        if command is None and not ctx.resilient_parsing:
            ctx.obj._check_open()  # The command may belong to the plugin that failed to load.
            if owner := missing_owner(ctx.obj, "command", cmd_name):
                raise MissingPlugin(f"`onyx {cmd_name}`", owner)
            if instead := catalog.in_a_shell(cmd_name, self._commands(ctx)):
                raise click.UsageError(instead, ctx)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and command and isinstance(ctx.obj, Onyx):
            invoke = partial(_announced, name, command.invoke)
            command.invoke = invoke  # type: ignore[method-assign]
        return name, command, rest

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _reported(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reported(ctx):
            return super().invoke(ctx)

    def _commands(self, ctx: click.Context) -> dict[str, click.Command]:
        if ctx.obj is None and ctx.resilient_parsing:
            # A shell is completing a word, and any message would land in the line being typed.
            with suppress(OnyxError, click.UsageError):
                self._start(ctx, host=Host())
        elif ctx.obj is None:
            self._start(ctx, trace=Terminal().notify if ctx.params.get("trace") is True else None)
        commands: dict[str, click.Command] = ctx.meta.get("onyx.commands", {})
        return commands

    def _start(self, ctx: click.Context, **options: object) -> None:
        overrides = ctx.params.get("settings") or {}
        folder = given if isinstance(given := ctx.params.get("folder"), str) else "."
        with redirect_stdout(sys.stderr):  # What a plugin prints as it loads is no result.
            ctx.obj = onyx = ctx.with_resource(self._build(folder, settings=overrides, **options))
            _check_overrides(onyx, overrides)
            ctx.meta["onyx.commands"] = onyx.commands()


def _announced(name: str, invoke: Callable[[click.Context], Any], ctx: click.Context) -> Any:
    if _attended() and not ctx.params.get("as_json"):
        ctx.obj.collect("before_attended_command", name=name)
    return invoke(ctx)


def _parse_settings(ctx: click.Context, _: object, pairs: tuple[str, ...]) -> dict[str, object]:
    split = [pair.partition("=") for pair in pairs]
    if not all(key and equals for key, equals, _ in split):
        raise click.BadParameter("write it as KEY=VALUE")
    return {key.strip(): parse_value(value) for key, _, value in split}


def _check_overrides(onyx: Onyx, overrides: dict[str, object]) -> None:
    """A bad value in a file is skipped, but one that was just typed is wrong usage."""
    for key, value in overrides.items():
        if setting := onyx.settings.declared.get(key.lower()):
            try:
                checked(setting, value)
            except ValueError as error:
                raise click.UsageError(f"{key} {error}.") from None


@contextmanager
def _reported(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except (click.ClickException, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        raise click.exceptions.Exit(Cancelled.exit_code) from None
    except Exception as error:
        # click ends quietly when the reader of stdout has gone.
        if getattr(error, "errno", None) == errno.EPIPE or os.environ.get("ONYX_DEBUG"):
            raise
        if isinstance(ctx.obj, Onyx) and not isinstance(error, OnyxError):
            ctx.obj.scoped(log_failure)(f"The command {ctx.invoked_subcommand} failed.", error)
        Terminal().notify(f"onyx: {describe(error)}")
        raise click.exceptions.Exit(
            error.exit_code if isinstance(error, OnyxError) else 1
        ) from None


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Windows gives a pipe or a file the ANSI code page, which lacks most characters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    Root(partial(Onyx, host=Terminal(), owns_process=True))()
