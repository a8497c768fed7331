"""Calls a hook that decides nothing. A plugin that fails in one costs only a warning."""

from __future__ import annotations

from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from onyx_kernel._errors import STOPS, OnyxError, describe
from onyx_kernel._log import LOG_NAME, log_failure

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from onyx_kernel._onyx import Onyx
    from onyx_kernel._plugins import Answers, Containment


def call_isolated(
    onyx: Onyx,
    hook: str,
    arguments: Mapping[str, object],
    inside: Containment = nullcontext,
    accept: Callable[[str, Any], Any] = lambda plugin, answer: answer,
) -> Answers:
    """`inside` is entered around each piece of a plugin's code, and sees its failure first."""

    @contextmanager
    def contain(plugin: str) -> Iterator[None]:
        try:
            with inside(plugin):
                yield
        except STOPS:
            raise
        except Exception as error:
            what = f"The plugin {plugin} failed in {hook}"
            onyx.scoped(log_failure)(f"{what}.", error)
            where = "" if isinstance(error, OnyxError) else f" (see {onyx.home / LOG_NAME})"
            onyx.host.notify(f"{what}: {describe(error)}{where}")

    return onyx._plugins.call(hook, {"onyx": onyx, **arguments}, contain, accept)
