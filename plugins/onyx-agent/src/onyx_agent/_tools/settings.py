"""The commands that check an edit."""

from onyx_kernel import Scope, Setting

LINT_COMMAND = Setting(
    "onyxcode.agent.lintCommand",
    "",
    "Run after each edit, so that the model hears of failures. {path} stands for the file.",
    workspace=Scope.TRUSTED,
)
TEST_COMMAND = Setting(
    "onyxcode.agent.testCommand",
    "",
    "Run after each edit that passes the lint command. {path} stands for the file.",
    workspace=Scope.TRUSTED,
)
ALL = (LINT_COMMAND, TEST_COMMAND)
