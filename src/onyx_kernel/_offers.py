"""What plugins offer: each thing with its owner, and one thing for each name."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import click
from attrs import evolve

from onyx_kernel._errors import STOPS, OnyxError, Refused, describe
from onyx_kernel._log import log_failure
from onyx_kernel._reports import Check
from onyx_kernel._scope import scoped_command
from onyx_kernel._tool import Tool

if TYPE_CHECKING:
    from onyx_kernel._onyx import Onyx
    from onyx_kernel._plugins import Containment
    from onyx_kernel._turn import Turn

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def offered(
    onyx: Onyx,
    hook: str,
    kind: type[T],
    arguments: Mapping[str, object] = {},
    inside: Containment = nullcontext,
) -> list[tuple[str, T]]:
    """The items that plugins return, each with the plugin that first gave that very object."""
    # The objects are held, so that no id is used twice.
    owners: dict[int, tuple[str, T]] = {}

    def accept(plugin: str, answer: Any) -> list[T]:
        items = list(answer)
        if not all(isinstance(item, kind) for item in items):
            raise TypeError(f"it must return a list of {kind.__name__}")
        for item in items:
            owners.setdefault(id(item), (plugin, item))
        return items

    answers = onyx._call(hook, arguments, inside, accept)
    return [owners[id(item)] for _, items in answers for item in items if id(item) in owners]


def tools(onyx: Onyx, turn: Turn) -> list[Tool]:
    found = offered(onyx, "register_tools", Tool, {"turn": turn})
    claims = [(tool.name, plugin, evolve(tool, owner=plugin)) for plugin, tool in found]
    unique = _unique(onyx, "tool", claims, lambda name, plugins: plugins[0])
    return [unique[name] for name in sorted(unique)]


def commands(onyx: Onyx) -> dict[str, click.Command]:
    def winner(name: str, plugins: list[str]) -> str:
        owner = onyx._owner_of("command", name)
        return owner if owner and owner in plugins else plugins[-1]

    found = offered(onyx, "register_commands", click.Command)
    unique = _unique(onyx, "command", [(str(c.name), plugin, c) for plugin, c in found], winner)
    for _, command in offered(
        onyx, "register_fallback_commands", click.Command, {"taken": set(unique)}
    ):
        unique.setdefault(str(command.name), command)
    return {name: scoped_command(onyx._plain, command) for name, command in unique.items()}


def factories(onyx: Onyx) -> Mapping[type, Callable[[], object]]:
    answers = onyx._call("register_services", {}, accept=lambda plugin, answer: dict(answer))
    claims = [(kind, plugin, make) for plugin, made in answers for kind, make in made.items()]
    return _unique(onyx, "service", claims, lambda kind, plugins: plugins[-1])


def checks(onyx: Onyx) -> list[Check]:
    failures: list[Check] = []
    again = "Fix that, and run `onyx doctor` again."

    @contextmanager
    def as_check(plugin: str) -> Iterator[None]:
        try:
            yield
        except STOPS:
            raise
        except Refused as error:
            failures.append(
                Check(plugin, "warning", f"Not checked. {error}".splitlines()[0], again)
            )
        except Exception as error:
            onyx.scoped(log_failure)(f"The plugin {plugin} failed in run_checks.", error)
            fix = again if isinstance(error, OnyxError) else "Reinstall it, or tell its author."
            failures.append(Check(plugin, "failed", describe(error), fix))

    return [check for _, check in offered(onyx, "run_checks", Check, {}, as_check)] + failures


def _unique(
    onyx: Onyx,
    what: str,
    claims: Iterable[tuple[K, str, T]],
    winner: Callable[[K, list[str]], str],
) -> dict[K, T]:
    rivals: dict[K, dict[str, T]] = {}
    for key, plugin, item in claims:
        rivals.setdefault(key, {}).setdefault(plugin, item)
    unique = {}
    for key, items in rivals.items():
        plugins = list(items)
        chosen = winner(key, plugins) if len(plugins) > 1 else plugins[0]
        unique[key] = items[chosen]
        for other in (plugin for plugin in plugins if plugin != chosen):
            onyx._warn_once(
                f"The plugins {chosen} and {other} both supply the {what}"
                f" {getattr(key, '__name__', key)}. Using the one from {chosen}."
            )
    return unique


class Services:
    """Long-lived objects: built on first use, closed with the kernel."""

    def __init__(self, factories: Mapping[type, Callable[[], object]], closing: ExitStack) -> None:
        self._factories = factories
        self._closing = closing
        self._built: dict[type, object] = {}
        self._lock = threading.RLock()

    def find(self, kind: type) -> object | None:
        with self._lock:
            if kind not in self._built and kind in self._factories:
                self._built[kind] = service = self._factories[kind]()
                if close := getattr(service, "close", None):
                    self._closing.callback(close)
            return self._built.get(kind)
