"""Asks a deciding hook. Whatever goes wrong in one counts as a denial."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onyx_kernel._errors import STOPS, Refused, describe
from onyx_kernel._log import log_failure
from onyx_kernel._verdict import Verdict

if TYPE_CHECKING:
    from collections.abc import Iterable

    from onyx_kernel._host import Host
    from onyx_kernel._onyx import Onyx


def answers(onyx: Onyx, hook: str, valid: tuple[type, ...], **arguments: object) -> list[Any]:
    given: list[Any] = []
    for plugin, call in onyx._plugins.implementations(hook):
        try:
            answer = call(onyx=onyx, **arguments)
            if answer is not None and not isinstance(answer, valid):
                raise TypeError(f"{answer!r} is not an answer to {hook}")
        except STOPS:
            raise
        except Refused as refusal:
            answer = Verdict("deny", str(refusal))
        except Exception as error:
            answer = Verdict("deny", failure(onyx, plugin, hook, error))
        if isinstance(answer, Verdict) and not answer.reason:
            answer = Verdict(answer.decision, f"The plugin {plugin} says {answer.decision}.")
        if answer is not None:
            given.append(answer)
    return given


def failure(onyx: Onyx, plugin: str, hook: str, error: BaseException) -> str:
    onyx.scoped(log_failure)(f"The plugin {plugin} failed in {hook}.", error)
    return f"The plugin {plugin} failed in {hook} ({describe(error)})."


def enforce(given: Iterable[object], host: Host) -> None:
    """Raise `Refused` on any denial, or on a question that the user does not say yes to."""
    verdicts = [answer for answer in given if isinstance(answer, Verdict)]
    for verdict in sorted(verdicts, key=lambda verdict: verdict.decision != "deny"):
        asks = verdict.decision == "ask"
        if verdict.decision == "deny" or (asks and not host.confirm(f"{verdict.reason} Go on?")):
            raise Refused(verdict.reason)
