"""Finds plugins, and calls their hooks one at a time, so that each failure has an owner."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any

import pluggy
from attrs import define, field

from onyx_kernel import hookspecs
from onyx_kernel._errors import OnyxError, describe

if TYPE_CHECKING:
    from onyx_kernel._trace import Trace

_LIMITS_THE_KERNEL = re.compile(r"onyx[-_.]+kernel[^;]*[<>=]", re.IGNORECASE)


@define
class Plugin:
    name: str
    version: str
    load: Callable[[], object]
    distribution: str = ""
    first: bool = False
    disabled: bool = False
    error: str | None = None
    hooks: list[str] = field(factory=list)

    def is_among(self, names: Collection[str]) -> bool:
        mine = {_short(self.name), _short(self.distribution or self.name)}
        return not mine.isdisjoint(map(_short, names))


def _short(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower().removeprefix("onyx-")


def discover(only: Collection[str] | None, extra: Mapping[str, object]) -> list[Plugin]:
    points = entry_points()
    first = points.select(group="onyx.first").names
    installed = []
    for point in points.select(group="onyx"):
        if point.dist and (about := point.dist.metadata):
            load = partial(_import, point, about.get_all("Requires-Dist") or [])
            installed.append(
                Plugin(point.name, about["Version"], load, about["Name"], point.name in first)
            )
    return [
        *(plugin for plugin in installed if only is None or plugin.is_among(only)),
        *(Plugin(name, "", partial(extra.__getitem__, name)) for name in extra),
    ]


def _import(point: EntryPoint, requirements: list[str]) -> object:
    if limits := list(filter(_LIMITS_THE_KERNEL.match, requirements)):
        from onyx_kernel._requirement import check_kernel

        check_kernel(limits)
    return point.load()


class Plugins:
    def __init__(
        self,
        found: list[Plugin],
        disabled: Collection[str],
        scoped: Callable[[Callable[..., Any]], Callable[..., Any]],
        trace: Trace | None,
    ) -> None:
        self._call = scoped(self._call_with_what_it_takes)
        self._parameters = cache(lambda impl: inspect.signature(impl.function).parameters)
        self._timed = trace.timed if trace else lambda plugin, step, call: call
        self.all = sorted(found, key=lambda plugin: plugin.name)
        self._manager = pluggy.PluginManager("onyx")
        self._manager.add_hookspecs(hookspecs)
        for plugin in self.all:
            plugin.disabled = plugin.is_among(disabled)

    def load(self, declare_settings: Callable[[Any], object]) -> None:
        """Those that asked to be first are at work before any other is imported."""
        for first in (True, False):
            for plugin in self._round(first):
                with self._loading(plugin):
                    load = self._timed(plugin.name, "import", plugin.load)
                    self._manager.register(load(), plugin.name)
            self._at_start_up(first, "register_hookspecs", self._manager.add_hookspecs)
            for plugin in self._round(first):
                with self._loading(plugin):
                    plugin.hooks = sorted(self._checked_hooks(plugin))
            self._at_start_up(first, "register_settings", declare_settings)

    def working(self) -> list[Plugin]:
        return [plugin for plugin in self.all if not plugin.disabled and not plugin.error]

    def implementations(self, hook: str) -> list[tuple[str, Callable[..., Any]]]:
        """Each working plugin's name, and a function that takes all of the hook's arguments."""
        working = {plugin.name for plugin in self.working()}
        found: list[pluggy.HookImpl] = getattr(self._manager.hook, hook).get_hookimpls()
        found.sort(key=lambda impl: (not impl.tryfirst, impl.trylast, impl.plugin_name))
        return [
            (name, self._timed(name, hook, partial(self._call, impl)))
            for impl in found
            if (name := impl.plugin_name) in working
        ]

    def _round(self, first: bool) -> list[Plugin]:
        return [plugin for plugin in self.working() if plugin.first == first]

    def _at_start_up(self, first: bool, hook: str, accept: Callable[[Any], object]) -> None:
        """Hand each plugin's answer to `accept`. A failure in either is a failure to load."""
        plugins = {plugin.name: plugin for plugin in reversed(self._round(first))}
        for name, call in self.implementations(hook):
            if name in plugins:
                with self._loading(plugins[name]):
                    accept(call())

    @contextmanager
    def _loading(self, plugin: Plugin) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            plugin.error = describe(error)

    def _checked_hooks(self, plugin: Plugin) -> Iterator[str]:
        for caller in self._manager.get_hookcallers(self._manager.get_plugin(plugin.name)) or ():
            for impl in caller.get_hookimpls():
                if impl.plugin_name != plugin.name:
                    continue
                if not caller.has_spec() and not impl.optionalhook:
                    raise OnyxError(f"there is no hook named {caller.name}")
                if impl.wrapper or impl.hookwrapper or inspect.iscoroutinefunction(impl.function):
                    raise OnyxError(f"{caller.name} must be a plain function")
                yield caller.name

    def _call_with_what_it_takes(self, impl: pluggy.HookImpl, /, **arguments: object) -> Any:
        wanted = self._parameters(impl)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            arguments = {name: value for name, value in arguments.items() if name in wanted}
        try:
            result = impl.function(**arguments)
            # A generator's body has not run yet, and its failure must have an owner too.
            return list(result) if inspect.isgenerator(result) else result
        except SystemExit as error:
            raise OnyxError("it tried to exit the program") from error
