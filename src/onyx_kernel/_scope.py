"""Which `Onyx` the running code acts for, so that a guard can tell a plugin from the host."""

from __future__ import annotations

import copy
import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, ParamSpec, TypeVar

import click

if TYPE_CHECKING:
    from collections.abc import Callable, Generator

    from onyx_kernel._onyx import Onyx

P = ParamSpec("P")
T = TypeVar("T")

_acting_for: ContextVar[Onyx | None] = ContextVar("onyx", default=None)
_owner: Onyx | None = None


def current() -> Onyx | None:
    return _acting_for.get() or _owner


def own_process(onyx: Onyx) -> None:
    """For good: threads and exit handlers can outlive `close`."""
    global _owner
    _owner = onyx


def scoped(onyx: Onyx, function: Callable[P, T]) -> Callable[P, T]:
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        token = _acting_for.set(onyx)
        try:
            return function(*arguments, **options)
        finally:
            _acting_for.reset(token)

    return call


def scoped_steps(onyx: Onyx, steps: Generator[str, None, None]) -> Generator[str, None, None]:
    """A step at a time: a scope held across a `yield` would cover the reader's code too."""
    step = scoped(onyx, lambda: next(steps, None))
    try:
        yield from iter(step, None)
    finally:
        scoped(onyx, steps.close)()


def scoped_command(onyx: Onyx, command: click.Command) -> click.Command:
    twin = _copied(command)
    for method in ("make_context", "invoke"):
        setattr(twin, method, scoped(onyx, getattr(twin, method)))
    return twin


def _copied(command: click.Command) -> click.Command:
    """Every `Onyx` gets the same commands from a plugin, and a front end may add to its own."""
    twin = copy.copy(command)
    twin.params = list(command.params)
    if isinstance(twin, click.Group):
        twin.commands = {name: _copied(below) for name, below in twin.commands.items()}
        for below in twin.commands.values():  # click wraps a short help, but cuts a long one.
            below.short_help = below.get_short_help_str(sys.maxsize)
    return twin
