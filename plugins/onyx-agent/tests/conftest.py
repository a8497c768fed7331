import subprocess

import pytest

from onyx_chat import Conversation
from onyx_kernel import ToolCall


@pytest.fixture
def scratch(scratch):
    scratch.installed = ["onyx-agent", "onyx-chat", "onyx-sandbox"]
    return scratch


@pytest.fixture
def commit_files(scratch, program):
    """Writes files, and commits them to a repository at the project's root."""

    def commit(files):
        scratch.write(files)
        git = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Files"]):
            subprocess.run([*git, *arguments], cwd=scratch.root, check=True)

    return commit


@pytest.fixture
def model_calls(scratch):
    """Has the model make calls, each a `(name, arguments)`, in one turn. Returns their results."""

    def run(*calls, mode="edit", onyx=None, question="Go."):
        onyx = onyx or scratch.open()
        conversation = Conversation(onyx)
        conversation.choose_mode(mode, worktree=mode == "auto")
        scratch.backend.replies = [ToolCall(*call) for call in calls]
        return [result for _, result in conversation.ask(question).tool_calls]

    return run
