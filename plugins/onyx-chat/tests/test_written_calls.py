import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_chat._conversation.written_calls import written_calls
from onyx_kernel import Effect, Tool, ToolCall

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "n": {"type": "integer"}}}
TOOLS = [Tool("read_file", "", lambda call, turn: "", effect=Effect.READ, parameters=SCHEMA)]
CALL = '{"name": "read_file", "arguments": {"path": "a.py"}}'
READ = ToolCall("read_file", {"path": "a.py"})


@pytest.mark.parametrize(
    "written",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f"```\n{json.dumps(json.loads(CALL), indent=2)}\n```",
        f"<tool_call>{CALL}</tool_call>",
        f"<tool_call>\n{CALL}\n</tool_call>",
        '{"name": "read_file", "parameters": {"path": "a.py"}}',
        '{"name": "read_file", "arguments": "{\\"path\\": \\"a.py\\"}"}',
        "<function=read_file><parameter=path>a.py</parameter></function>",
        "<tool_call>\n<function=read_file>\n<parameter=path>\na.py\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_each_way_of_writing_a_call_is_read(written):
    assert written_calls(f"I will look.\n{written}", TOOLS) == ("I will look.", [READ])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "my-package", "arguments": {}}',
        '{"name": "read_file", "version": "1.0"}',
        '{"name": ["read_file"], "arguments": {}}',
        CALL[:-1],
        f"```python:calls.py\n{CALL}\n```",
        f"<think>\n{CALL}\n</think>No need.",
        "<function=read_file><parameter=path>a.py",
        '{"a":' * 100_000,
    ],
    ids=range(8),
)
def test_anything_else_stays_text(text):
    assert written_calls(text, TOOLS) == (text, [])


def test_a_tagged_parameter_takes_the_type_of_its_schema():
    text = "<function=read_file><parameter=path>1</parameter><parameter=n>2</parameter></function>"
    assert written_calls(text, TOOLS)[1][0].arguments == {"path": "1", "n": 2}


@given(st.lists(st.dictionaries(st.text(max_size=8), st.text(max_size=30), max_size=3), max_size=4))
def test_any_arguments_come_back_as_they_were_written(each):
    written = (json.dumps({"name": "read_file", "arguments": arguments}) for arguments in each)
    text = "\n".join(f"<tool_call>{call}</tool_call>" for call in written)
    assert written_calls(text, TOOLS) == ("", [ToolCall("read_file", a) for a in each])
