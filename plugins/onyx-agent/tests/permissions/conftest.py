import json

import pytest

from onyx_agent._permissions.judging import judge_call
from onyx_agent._permissions.policy import Policy
from onyx_kernel import Effect, ToolCall


@pytest.fixture
def onyx(scratch):
    onyx = scratch.open()
    onyx.workspace.trust.record(trusted=True)
    return onyx


@pytest.fixture
def rules(scratch):
    def write(file="permissions.json", **lists):
        scratch.write({f".onyx/{file}": json.dumps({"version": 1, "permissions": lists})})

    return write


@pytest.fixture
def decide(onyx):
    """Judges a command line. Nothing is run."""

    def decide(line):
        policy = Policy.of(onyx, onyx.new_turn())
        return judge_call(policy, ToolCall("shell", {"command": line}), Effect.EXECUTE).decision

    return decide


@pytest.fixture
def check(scratch, onyx):
    return lambda rule, *options: scratch.run(*options, "permissions", "check", rule).stdout
