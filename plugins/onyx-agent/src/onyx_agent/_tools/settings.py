"""The commands that check an edit."""

from onyx_kernel import Scope, Setting

LINT_COMMAND = Setting(
    "onyxcode.agent.lintCommand",
    "",
    "A linter to run after each edit. The model sees its failures. {path} is the file.",
    workspace=Scope.TRUSTED,
)
TEST_COMMAND = Setting(
    "onyxcode.agent.testCommand",
    "",
    "Tests to run after each edit that passes the linter. {path} is the file.",
    workspace=Scope.TRUSTED,
)
ALL = (LINT_COMMAND, TEST_COMMAND)
