"""What plugins offer: each thing with its owner, and one thing for each name."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import click
from attrs import evolve

from onyx_kernel._errors import STOPS, OnyxError, Refused, describe
from onyx_kernel._isolation import call_isolated
from onyx_kernel._log import log_failure
from onyx_kernel._reports import Check
from onyx_kernel._scope import scoped_command
from onyx_kernel._tool import Tool

if TYPE_CHECKING:
    from onyx_kernel._onyx import Onyx
    from onyx_kernel._plugins import Containment
    from onyx_kernel._suggester import Suggester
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

    answers = call_isolated(onyx, hook, arguments, inside, accept)
    return [owners[id(item)] for _, items in answers for item in items if id(item) in owners]


def gather(onyx: Onyx, hook: str, kind: type[T]) -> list[T]:
    return [item for _, item in offered(onyx, hook, kind)]


def suggesters(onyx: Onyx) -> list[Suggester]:
    found = call_isolated(onyx, "register_suggesters", {}, accept=lambda _, answer: list(answer))
    return [suggester for _, suggesters in found for suggester in suggesters]


def tools(onyx: Onyx, turn: Turn) -> list[Tool]:
    found = offered(onyx, "register_tools", Tool, {"turn": turn})
    claims = [(tool.name, plugin, evolve(tool, owner=plugin)) for plugin, tool in found]
    unique = _unique(onyx, "tool", claims, lambda name, plugins: plugins[0])
    return [unique[name] for name in sorted(unique)]


def commands(onyx: Onyx) -> dict[str, click.Command]:
    def winner(name: str, plugins: list[str]) -> str:
        owner = _owner_of(onyx, "command", name)
        return owner if owner and owner in plugins else plugins[-1]

    found = offered(onyx, "register_commands", click.Command)
    unique = _unique(onyx, "command", [(str(c.name), plugin, c) for plugin, c in found], winner)
    for _, command in offered(
        onyx, "register_fallback_commands", click.Command, {"taken": set(unique)}
    ):
        unique.setdefault(str(command.name), command)
    return {name: scoped_command(onyx._plain, command) for name, command in unique.items()}


def factories(onyx: Onyx) -> Mapping[type, Callable[[], object]]:
    answers = call_isolated(
        onyx, "register_services", {}, accept=lambda plugin, answer: dict(answer)
    )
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


def missing_owner(onyx: Onyx, kind: str, name: str) -> str | None:
    """The plugin that would supply it, unless that is working."""
    owner = _owner_of(onyx, kind, name)
    return None if any(plugin.name == owner for plugin in onyx._plugins.working()) else owner


def _owner_of(onyx: Onyx, kind: str, name: str) -> str | None:
    return next(map(str, onyx.collect("find_owner", kind=kind, name=name)), None)


def _warn_once(onyx: Onyx, message: str) -> None:
    if message not in onyx._warned:
        onyx._warned.add(message)
        onyx.host.notify(message)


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
            _warn_once(
                onyx,
                f"The plugins {chosen} and {other} both supply the {what}"
                f" {getattr(key, '__name__', key)}. Using the one from {chosen}.",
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
