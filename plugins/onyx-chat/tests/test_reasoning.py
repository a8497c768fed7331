import pytest

from onyx_chat._reasoning import without_reasoning


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>\n```py\ndraft\n```\n</think>\n\nDone.", "Done."),
        ("\n<THINK>hm</THINK>Done.", "Done."),
        ("The template opened it.\n</think>\nDone.", "Done."),
        ("<think>cut off", ""),
        ('Strip "<think>" and "</think>".', 'Strip "<think>" and "</think>".'),
        ("```html\n</think>\n```", "```html\n</think>\n```"),
    ],
)
def test_only_the_answer_is_left(reply, answer):
    assert without_reasoning(reply) == answer
