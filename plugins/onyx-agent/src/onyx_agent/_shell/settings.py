"""The shell's settings, and where it keeps its state."""

from typing import Any

from onyx_kernel import Scope, Setting

RUNS = "shell/runs"
"""In the project's home: a folder for each command that is running."""

TIMEOUT = Setting(
    "onyxcode.agent.shell.timeoutSeconds",
    120.0,
    "How long one of the model's commands may run.",
    workspace=Scope.TRUSTED,
    bounds=(0.1, 86_400),
)
UNCONFINED_AUTO = Setting(
    "onyxcode.agent.shell.allowUnconfinedAuto",
    False,
    "Where there is no sandbox, let Auto mode run commands with your full permissions.",
)

ALL: tuple[Setting[Any], ...] = (TIMEOUT, UNCONFINED_AUTO)
