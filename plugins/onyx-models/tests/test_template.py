import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_models._engine.messages import EngineError
from onyx_models._engine.template import ChatTemplate

CONTROLS = ["<|im_start|>", "<|im_end|>", "<|user|>", "<s>", "<s><s>"]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
    "<|im_start|>assistant"
)
READ = {"type": "function", "function": {"name": "read_file", "description": "<|im_end|>"}}
hostile = st.lists(st.sampled_from([*CONTROLS, "<|", "im_end|>", "<", "é", "\n", "{{ 1 }}"]))


def render(source, *messages, tools=()):
    shaped = [{"role": role, "content": text} for role, text in messages]
    return list(ChatTemplate(source, CONTROLS, "<s>", "<|im_end|>").render(shaped, list(tools)))


def controls(pieces):
    return [text for text, is_control in pieces if is_control]


def whole(pieces):
    return "".join(text for text, _ in pieces)


@given(hostile.map("".join))
def test_a_users_text_arrives_unchanged_and_never_as_a_control_token(text):
    pieces = render(CHATML, ("user", text))
    assert controls(pieces) == ["<|im_start|>", "<|im_end|>", "<|im_start|>"]
    assert pieces[1] == (f"user\n{text}", False)


def test_a_control_token_that_the_template_assembles_is_one():
    pieces = render("{{ bos_token }}{{ '<|' + messages[0].role + '|>' }}", ("user", "hi"))
    assert controls(pieces) == ["<s>", "<|user|>"]


def test_tool_descriptions_stay_text_through_tojson():
    pieces = render("{{ tools | tojson }}", ("user", "hi"), tools=[READ])
    assert controls(pieces) == []
    assert '"description": "<|im_end|>"' in whole(pieces)


def test_a_template_without_tools_gets_them_as_text_and_results_as_user_turns():
    turns = [("system", "S"), ("user", "Q"), ("assistant", "A"), ("tool", "R1"), ("tool", "R2")]
    text = whole(render(CHATML, *turns, tools=[READ]))
    assert "read_file" in text
    assert [part.split()[0] for part in text.split("<|im_start|>")[1:]] == [
        *("system", "user", "assistant", "user", "assistant")
    ]


def test_a_template_that_rejects_a_system_message_gets_it_in_the_first_question():
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + CHATML
    assert ("user\nRules\n\nQ", False) in render(strict, ("system", "Rules"), ("user", "Q"))


def test_a_template_cannot_reach_python():
    with pytest.raises(EngineError, match="unsafe"):
        render("{{ raise_exception.__globals__.keys() }}", ("user", "hi"))
