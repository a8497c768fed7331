"""The list of commands, for `onyx --help` and for `/help`."""

import sys
from collections.abc import Mapping

import click

from onyx_kernel._builtin.catalog import HELP_SECTIONS

_WIDEST_NAME = 20


def command_list(commands: Mapping[str, click.Command]) -> str:
    """Return the text of `/help`: the commands in sections, each with its first sentence."""
    formatter = click.HelpFormatter(width=80)
    write_commands(formatter, commands, "/")
    return formatter.getvalue().rstrip()


def write_commands(
    formatter: click.HelpFormatter, commands: Mapping[str, click.Command], prefix: str = ""
) -> None:
    left = {name: command for name, command in sorted(commands.items()) if not command.hidden}
    column = min(max(map(len, left), default=0), _WIDEST_NAME)
    sections = {title: names.split() for title, names in HELP_SECTIONS.items()}
    for title, names in {**sections, "Other commands": list(left)}.items():
        rows = [
            (prefix + name.ljust(column), left.pop(name).get_short_help_str(sys.maxsize))
            for name in names
            if name in left
        ]
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
