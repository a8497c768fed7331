"""The failures that reach a user as a message and an exit code, never as a traceback."""

import click


class OnyxError(Exception):
    """Something failed. The message says what, to which file, and what to do next."""

    exit_code = 1


class MissingPlugin(OnyxError):
    """`what` needs `plugin`, which is missing or disabled. The message says what to run."""

    def __init__(self, what: str, plugin: str) -> None:
        super().__init__(f"{what} needs the plugin {plugin}. Run `onyx plugins install {plugin}`.")


class Refused(OnyxError):
    """A policy said no: a guard, a hidden file or the kill switch. The exit code is 3."""

    exit_code = 3


class NoModel(OnyxError):
    """No model is set for a role."""


class Cancelled(OnyxError):
    """The turn was cancelled. The exit code is 130."""

    exit_code = 130


STOPS = (Cancelled, click.Abort)
"""The user's doing, never a plugin's failure. click raises `Abort` for Ctrl-C at a question."""


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error) if isinstance(error, OnyxError) else f"{type(error).__name__}: {error}"
