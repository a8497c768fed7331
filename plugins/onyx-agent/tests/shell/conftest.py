import pytest

from onyx_kernel import ToolCall


@pytest.fixture
def run(scratch, program):
    """Runs a command as the model would, with a user who says yes."""
    program("bash")

    def run(onyx, line, turn=None):
        scratch.host.answers = [True]
        return onyx.call_tool(ToolCall("shell", {"command": line}), turn or onyx.new_turn())

    return run
