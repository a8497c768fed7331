"""The reference pages for the Python API, hooks, settings and commands."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import _api
import click
from _interface import command_tree, hook_functions, signature

from onyx_kernel import Onyx, Setting, hookspecs
from onyx_kernel._cli.root import Root
from onyx_kernel._settings.setting import KERNEL_SETTINGS

_NOTICE = "<!-- Written from the code by `./run python scripts/refresh.py`. -->"


def pages(onyx: Onyx) -> dict[str, str]:
    parts = {
        "API": _api.blocks(onyx),
        "Hooks": _hooks(onyx),
        "Settings": _settings(onyx),
        "Commands": _commands(onyx),
    }
    return {
        f"{title.lower()}.md": "\n\n".join([f"# {title}", _NOTICE, *blocks]) + "\n"
        for title, blocks in parts.items()
    }


def _hooks(onyx: Onyx) -> Iterator[str]:
    yield str(inspect.getdoc(hookspecs)).partition("\n\n")[2]
    for owner, function in hook_functions(onyx):
        yield f"## {function.__name__}"
        yield f"```python\ndef {function.__name__}{signature(function)}\n```"
        yield str(inspect.getdoc(function))
        if owner != "onyx-kernel":
            yield f"{owner} declares it, so implement it with `@hookimpl(optionalhook=True)`."


def _settings(onyx: Onyx) -> Iterator[str]:
    yield "[Settings and privacy rules](../settings.md) explains the layers, scopes and trust."
    for owner, settings in _by_owner(onyx, "register_settings", KERNEL_SETTINGS):
        yield f"## {owner}"
        rows = map(_setting_row, sorted(settings, key=lambda setting: setting.key))
        head = "| Key | Default | A workspace may set it | Meaning |\n|---|---|---|---|"
        yield "\n".join([head, *rows])


def _setting_row(setting: Setting[Any]) -> str:
    meaning = setting.description.replace("<", "&lt;").replace("*", r"\*")
    if setting.choices:
        meaning += f" One of {', '.join(f'`{choice}`' for choice in setting.choices)}."
    if setting.bounds:
        meaning += " From {:,} to {:,}.".format(*setting.bounds)
    default = json.dumps(setting.default)
    cells = (f"`{setting.key}`", f"`{default}`", setting.workspace.value, meaning)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _commands(onyx: Onyx) -> Iterator[str]:
    yield (
        "Results go to stdout, and all else to stderr. See the"
        " [exit codes](../settings.md#exit-codes). In chat, `onyx NAME` is `/NAME`."
    )
    yield _help("onyx", Root(Onyx))
    for owner, commands in _by_owner(onyx, "register_commands", ()):
        yield f"## {owner}"
        for words, command in command_tree({str(c.name): c for c in commands}):
            yield f"### {words}"
            yield _help(words, command)


def _help(words: str, command: click.Command) -> str:
    """As `--help` has it, without the list of subcommands."""
    context = click.Context(command, info_name=words, terminal_width=96)
    context.help_option_names = []
    formatter = context.make_formatter()
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    click.Command.format_options(command, context, formatter)
    return f"```text\n{formatter.getvalue().rstrip()}\n```"


def _by_owner(onyx: Onyx, hook: str, kernels: Iterable[Any]) -> list[tuple[str, Iterable[Any]]]:
    found: list[tuple[str, Callable[..., Any]]] = onyx._plugins.implementations(hook)
    own = [("onyx-kernel", kernels)] if kernels else []
    return [*own, *((name, call(onyx=onyx)) for name, call in found)]
