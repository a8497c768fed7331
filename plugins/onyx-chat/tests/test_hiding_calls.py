import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_chat._conversation.hiding_calls import without_written_calls
from onyx_kernel import Effect, Tool

TOOLS = [Tool("read_file", "", lambda call, turn: "", effect=Effect.READ)]
CALL = '{"name": "read_file", "arguments": {"path": "a.py"}}'


def shown(text, size):
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    return list(without_written_calls(pieces, TOOLS))


@pytest.mark.parametrize("size", [1, 5, 500])
@pytest.mark.parametrize(
    "call",
    [
        CALL,
        f"  {CALL}",
        f"```json\n{CALL}\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        "<function=read_file><parameter=path>a.py</parameter></function>",
    ],
)
def test_a_call_written_as_text_is_not_shown(call, size):
    assert "".join(shown(f"Let me look.\n{call}", size)) == "Let me look.\n"


def test_other_json_flows_on_before_the_reply_ends():
    text = '```json\n{"name": "left-pad"}\n```\nThat is all.'
    pieces = shown(text, 1)
    assert ("".join(pieces), pieces[-1]) == (text, ".")


@given(st.text('<{`" \nname:', max_size=40), st.integers(1, 5))
def test_text_with_no_call_is_shown_whole(text, size):
    assert "".join(shown(text, size)) == text
