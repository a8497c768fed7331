"""The starter model, through the real command line."""

import json
import re

import pytest

CHECKOUT = "def checkout(prices, rate):\n    subtotal = sum(prices)\n    \n    return subtotal {}\n"


@pytest.mark.parametrize("ending", ["+ sales_tax", "- member_discount"])
def test_a_completion_defines_the_name_that_the_code_after_the_cursor_uses(
    scratch, starter_model, onyx_process, ending
):
    scratch.write({"shop.py": CHECKOUT.format(ending)})
    settings = (f"-sonyxcode.ai.model={starter_model}", "-sonyxcode.ai.threads=1")
    done = onyx_process(*settings, "complete", "--json", "shop.py:3:5")
    assert json.loads(done.stdout)["text"].split()[:2] == [ending[2:], "="]


def test_a_file_of_one_word_is_completed_in_its_own_language(scratch, starter_model, onyx_process):
    scratch.write({"g.py": "class"})
    settings = ("ai.threads=1", f"ai.model={starter_model}", "autocomplete.multiLine=false")
    done = onyx_process(*(f"-sonyxcode.{one}" for one in settings), "complete", "g.py:1:6")
    assert re.fullmatch(r" \w+(\(.*\))?:\n", done.stdout)


def test_a_named_model_is_held_to_a_json_schema(scratch, starter_model):
    scratch.installed, scratch.backend = ["onyx-models"], None
    onyx = scratch.open(settings={"onyxcode.ai.model": "absent.gguf", "onyxcode.ai.threads": 1})
    fields = {"name": {"type": "string"}, "age": {"type": "integer"}}
    schema = {"type": "object", "properties": fields, "required": ["name", "age"]}
    question, model = "Ada is 36 years old. Who is she?", str(starter_model)
    assert json.loads(onyx.ask(question, model=model, schema=schema)) == {"name": "Ada", "age": 36}
    assert onyx.ask("Tell a story.", model=model, schema={"const": 12}) == "12"
