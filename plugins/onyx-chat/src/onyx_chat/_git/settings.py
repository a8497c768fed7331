"""The settings of the git helpers."""

from onyx_kernel import Scope, Setting

COMMIT_FORMAT = Setting(
    "onyxcode.git.commitMessageFormat",
    "conventional",
    "How a drafted commit message starts: conventional is `type(scope): subject`.",
    workspace=Scope.ALWAYS,
    choices=("conventional", "freeform"),
)
APPEND_SIGNATURE = Setting(
    "onyxcode.git.appendSignature",
    True,
    "End a drafted commit message with the line `Drafted with Onyx Code`.",
    workspace=Scope.ALWAYS,
)
PR_BASE = Setting(
    "onyxcode.git.prBaseBranch",
    "",
    "The branch that a pull request goes into. If empty: origin's default, main or master.",
    workspace=Scope.ALWAYS,
)
ALL = (COMMIT_FORMAT, APPEND_SIGNATURE, PR_BASE)
