"""Finds plugins, and calls their hooks one at a time, so that each failure has an owner."""

from __future__ import annotations

import difflib
import inspect
import re
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points, version
from typing import TYPE_CHECKING, Any

import pluggy
from attrs import define, field

from onyx_kernel import _log, hookspecs
from onyx_kernel._errors import OnyxError, describe

if TYPE_CHECKING:
    from onyx_kernel._trace import Trace

KERNEL = "onyx-kernel"
_LIMITS_THE_KERNEL = re.compile(r"onyx[-_.]+kernel[^;]*[<>=]", re.IGNORECASE)
_NO_WRAPPER = "{} decides, so it takes no wrapper, which could overturn a denial"

Answers = list[tuple[str, Any]]
"""Each with the name of its plugin."""
Containment = Callable[[str], AbstractContextManager[object]]
"""Given a plugin's name, a block around its code that deals with its failure."""


@define
class Plugin:
    """A plugin that was found. See `Onyx.plugins`."""

    name: str
    version: str
    _load: Callable[[], object]
    distribution: str = ""
    first: bool = False
    """It asked to be loaded before the others."""
    disabled: bool = False
    error: str | None = None
    """Why it failed to load."""
    hooks: list[str] = field(factory=list)

    def _is_among(self, names: Collection[str]) -> bool:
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
    _check_names(only or (), installed)
    return [
        *(plugin for plugin in installed if only is None or plugin._is_among(only)),
        *(Plugin(name, "", partial(extra.__getitem__, name)) for name in extra),
    ]


def _check_names(names: Collection[str], installed: list[Plugin]) -> None:
    """A guard whose name is misspelt must not be left out in silence."""
    if isinstance(names, str):
        raise OnyxError(f"`installed` takes a list of names, such as [{names!r}].")
    known = {_short(plugin.name): plugin.name for plugin in installed}
    for name in names:
        if _short(name) != _short(KERNEL) and not any(p._is_among([name]) for p in installed):
            near = difflib.get_close_matches(_short(name), known, 1)
            advice = f"Did you mean {known[near[0]]}?" if near else "`onyx plugins` lists them."
            raise OnyxError(f"`installed` names {name}, which is not an installed plugin. {advice}")


def _import(point: EntryPoint, requirements: list[str]) -> object:
    limits = list(filter(_LIMITS_THE_KERNEL.match, requirements))
    # An exact match is the usual case, and is seen without the slow import of `packaging`.
    if not all(limit.endswith(f"=={_kernel_version()}") for limit in limits):
        _check_kernel(limits)
    return point.load()


@cache
def _kernel_version() -> str:
    return version(KERNEL)


def _check_kernel(requirements: list[str]) -> None:
    """An installer checks only once: the kernel may have been replaced since."""
    from packaging.requirements import Requirement

    present = _kernel_version()
    for needed in map(Requirement, requirements):
        applies = _short(needed.name) == _short(KERNEL) and (
            needed.marker is None or needed.marker.evaluate({"extra": ""})
        )
        if applies and not needed.specifier.contains(present, prereleases=True):
            raise OnyxError(f"it needs {KERNEL}{needed.specifier}, and this is {present}")


class Plugins:
    def __init__(
        self,
        found: list[Plugin],
        disabled: Collection[str],
        scoped: Callable[[Callable[..., Any]], Callable[..., Any]],
        trace: Trace | None,
    ) -> None:
        self._run = scoped(self._run_unscoped)
        self._parameters = cache(lambda impl: inspect.signature(impl.function).parameters)
        self._timed = trace.timed if trace else lambda plugin, step, call: call
        self._manager = pluggy.PluginManager("onyx")
        self._manager.add_hookspecs(hookspecs)
        for plugin in found:
            plugin.disabled = plugin._is_among(disabled)
        builtin = partial(import_module, "onyx_kernel._builtin.plugin")
        self.all = [Plugin(KERNEL, "", builtin), *sorted(found, key=lambda plugin: plugin.name)]

    def load(self, declare_settings: Callable[[Any], object]) -> None:
        """Those that asked to be first are at work before any other is imported."""
        for first in (True, False):
            for plugin in self._round(first):
                with self._loading(plugin):
                    loaded = self._timed(plugin.name, "import", plugin._load)()
                    self._manager.register(loaded, plugin.name)
                    module = (
                        loaded.__name__ if inspect.ismodule(loaded) else type(loaded).__module__
                    )
                    _log.capture(module.partition(".")[0])
            self._at_start_up(first, "register_hookspecs", self._add_hookspecs)
            for plugin in self._round(first):
                with self._loading(plugin):
                    plugin.hooks = sorted(self._checked_hooks(plugin))
            self._at_start_up(first, "register_settings", declare_settings)

    def working(self) -> list[Plugin]:
        return [plugin for plugin in self.all if not plugin.disabled and not plugin.error]

    def implementations(self, hook: str) -> list[tuple[str, Callable[..., Any]]]:
        """For a deciding hook: each plugin's name, and a function of all the hook's arguments."""
        return [(impl.plugin_name, self._step(hook, impl)) for impl in self._impls(hook)]

    def call(
        self,
        hook: str,
        arguments: Mapping[str, object],
        contain: Containment,
        accept: Callable[[str, Any], Any] = lambda plugin, answer: answer,
        among: Collection[str] | None = None,
    ) -> Answers:
        """Call a hook as pluggy would, but that each plugin's failure is contained by itself.

        `accept` checks and converts each answer, and its failure is that plugin's.
        """
        spec = getattr(self._manager.hook, hook).spec
        first_only = bool(spec and spec.opts.get("firstresult"))
        impls = [impl for impl in self._impls(hook) if among is None or impl.plugin_name in among]

        def plain() -> Answers:
            answers: Answers = []
            for impl in impls:
                if not _is_wrapper(impl) and not (first_only and answers):
                    with contain(plugin := impl.plugin_name):
                        if (answer := self._step(hook, impl)(**arguments)) is not None:
                            answers.append((plugin, accept(plugin, answer)))
            return answers

        def wrapped(impl: pluggy.HookImpl, inner: Callable[[], Answers]) -> Answers:
            plugin, has_started = impl.plugin_name, False
            with closing(halves := self._halves(impl, arguments)):
                with contain(plugin):
                    self._step(hook, impl, lambda **_: next(halves))(**arguments)
                    has_started = True
                answers = inner()
                if has_started:
                    values = [answer for _, answer in answers]
                    sent = next(iter(values), None) if first_only else values
                    with contain(plugin):
                        [result] = self._step(hook, impl, lambda **_: halves.send(sent))(
                            **arguments
                        )
                        given = [result] if first_only else result or ()
                        owners = {id(answer): owner for owner, answer in answers}
                        answers = [
                            (owners.get(id(answer), plugin), accept(plugin, answer))
                            for answer in given
                            if answer is not None
                        ]
            return answers

        whole: Callable[[], Answers] = plain
        for impl in filter(_is_wrapper, reversed(impls)):
            whole = partial(wrapped, impl, whole)
        return whole()

    def _impls(self, hook: str) -> list[pluggy.HookImpl]:
        place = {plugin.name: number for number, plugin in enumerate(self.working())}
        found = getattr(self._manager.hook, hook).get_hookimpls()
        working = (impl for impl in found if impl.plugin_name in place)
        return sorted(working, key=lambda i: (not i.tryfirst, i.trylast, place[i.plugin_name]))

    def _step(
        self, hook: str, impl: pluggy.HookImpl, half: Callable[..., Any] | None = None
    ) -> Callable[..., Any]:
        """A piece of a plugin's code, as a function of all the hook's arguments."""
        if half:
            return self._timed(impl.plugin_name, f"{hook} wrapper", partial(self._run, half))
        answer = partial(self._answer, hook, impl)
        return self._timed(impl.plugin_name, hook, partial(self._run, answer))

    @staticmethod
    def _run_unscoped(function: Callable[..., Any], /, **arguments: object) -> Any:
        try:
            return function(**arguments)
        except SystemExit as error:
            raise OnyxError("it tried to exit the program") from error

    def _answer(self, hook: str, impl: pluggy.HookImpl, /, **arguments: object) -> Any:
        if _is_wrapper(impl):
            raise OnyxError(_NO_WRAPPER.format("this hook"))
        result = self._invoke(impl, arguments)
        # A generator's body has not run yet, and its failure must have an owner too.
        return list(result) if inspect.isgenerator(result) and hook != "filter_reply" else result

    def _halves(
        self, impl: pluggy.HookImpl, arguments: Mapping[str, object]
    ) -> Generator[Any, Any, None]:
        """Runs a wrapper to its `yield`. Sent the hook's result, it gives `[the new result]`."""
        with closing(self._invoke(impl, arguments)) as wrapper:
            if next(wrapper, wrapper) is wrapper:
                raise OnyxError("its wrapper did not yield")
            result = yield None
            outcome = pluggy.Result.from_call(lambda: result)
            try:
                wrapper.send(outcome if impl.hookwrapper else result)
                raise OnyxError("its wrapper yielded twice")
            except StopIteration as end:
                returned = end.value
        yield [outcome.get_result() if impl.hookwrapper else returned]

    def _invoke(self, impl: pluggy.HookImpl, arguments: Mapping[str, object]) -> Any:
        wanted = self._parameters(impl)
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values()):
            arguments = {name: value for name, value in arguments.items() if name in wanted}
        return impl.function(**arguments)

    def _add_hookspecs(self, specs: Any) -> None:
        for holder in specs if isinstance(specs, list | tuple) else [specs]:
            self._manager.add_hookspecs(holder)

    def _round(self, first: bool) -> list[Plugin]:
        return [plugin for plugin in self.working() if plugin.first == first]

    def _at_start_up(self, first: bool, hook: str, use: Callable[[Any], object]) -> None:
        """Hand each plugin's answer to `use`. A failure in either is a failure to load."""
        plugins = {plugin.name: plugin for plugin in reversed(self._round(first))}
        for name, answer in self.call(hook, {}, lambda n: self._loading(plugins[n]), among=plugins):
            with self._loading(plugins[name]):
                use(answer)

    @contextmanager
    def _loading(self, plugin: Plugin) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            plugin.error = describe(error)
            _log.log_failure(f"The plugin {plugin.name} failed to load.", error)

    def _checked_hooks(self, plugin: Plugin) -> Iterator[str]:
        for caller in self._manager.get_hookcallers(self._manager.get_plugin(plugin.name)) or ():
            for impl in caller.get_hookimpls():
                if impl.plugin_name != plugin.name:
                    continue
                if not caller.has_spec() and not impl.optionalhook:
                    raise OnyxError(f"there is no hook named {caller.name}")
                if inspect.iscoroutinefunction(impl.function):
                    raise OnyxError(f"{caller.name} must be a plain function")
                if _is_wrapper(impl) and caller.name in hookspecs.DECIDING:
                    raise OnyxError(_NO_WRAPPER.format(caller.name))
                yield caller.name


def _is_wrapper(impl: pluggy.HookImpl) -> bool:
    return impl.wrapper or impl.hookwrapper
