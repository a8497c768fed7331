import gc
import tracemalloc
from itertools import pairwise

import pytest

from onyx_kernel import Buffer, Finish, Model, OnyxError, Passage, Retriever, hookimpl

QWEN = frozenset({"<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"})


def test_the_first_line_comes_before_the_rest(editor):
    typing = editor("x):\n    y = x\n    return y\n\nf(1)\n").open("def f(§")
    texts = [suggestion.text for suggestion in typing.stages()]
    assert texts == ["x):", "x):\n    y = x", "x):\n    y = x\n    return y"]


def test_a_model_with_fim_tokens_sees_both_sides_and_typing_only_adds_to_its_prompt(
    scratch, editor
):
    scratch.backend.model = Model("m", 8192, controls=QWEN)
    typing = editor("1", "2").open("x = §\nprint(x)\n")
    typing.pause()
    first = scratch.backend.last_raw_prompt
    typing.type("9 + ")
    typing.pause()
    assert first == "<|fim_prefix|>x = <|fim_suffix|>\nprint(x)\n<|fim_middle|>"
    assert scratch.backend.last_raw_prompt == first + "9 + "


def test_the_settings_reach_the_request(scratch, editor):
    typing = editor("1\ny = 2", maxTokens=7, temperature=0.5, multiLine=False, debounceMs=9)
    assert typing.open("x = §").pause() == "1"
    (prompt,) = scratch.backend.raw_prompts
    assert (prompt.max_tokens, prompt.temperature, typing.completer.debounce_ms) == (7, 0.5, 9)


def test_typing_along_and_deleting_back_need_no_model(scratch, editor):
    typing = editor("sum(items)").open("total = §\n")
    typing.pause()
    typing.type("sum(it")
    assert typing.peek() == typing.pause() == "ems)"
    typing.type("x")
    assert typing.peek() is None
    typing.type("\b\b\b")
    assert typing.peek() == typing.pause() == "items)"
    assert len(scratch.backend.raw_prompts) == 1


def test_a_bracket_that_the_editor_closed_is_not_offered_again(editor):
    typing = editor("sum(items)").open("total = §\n")
    typing.pause()
    typing.type("sum")
    typing.replace(11, 11, "()", cursor=12)
    assert typing.peek() == "items"


def test_a_change_nearby_makes_a_remembered_completion_stale(editor):
    typing = editor("a").open("a = 1\nb = §")
    typing.pause()
    typing.replace(0, 1, "c", cursor=10)
    assert typing.peek() is None


def test_a_model_with_nothing_to_say_is_asked_again_only_on_demand(scratch, editor):
    typing = editor("", "1").open("x = §")
    assert [typing.pause(), typing.pause(), typing.pause(invoked=True)] == [None, None, "1"]


def test_a_line_that_the_model_was_unsure_of_is_written_out_on_demand(scratch, editor):
    typing = editor(["f(a,", Finish("unsure")], "f(a, b)").open("x = §")
    assert [typing.pause(), typing.pause(), typing.pause(invoked=True)] == [
        "f(a)",
        "f(a)",
        "f(a, b)",
    ]
    assert [prompt.min_confidence > 0 for prompt in scratch.backend.raw_prompts] == [True, False]


def test_a_long_docstring_above_does_not_turn_code_into_a_string(editor):
    text = 'def f(y):\n    """' + "Words.\n" * 900 + '"""\n    §'
    assert editor("    return g(y").open(text).pause() == "return g(y)"


def test_a_keystroke_cancels_the_older_request_but_not_the_callers_turn(scratch, editor):
    typing = editor("x):\n    return x\n").open("def f(§")
    turn = typing.onyx.new_turn()
    stages = typing.completer.suggest(typing.buffer, turn)
    next(stages)
    typing.type("y")
    assert scratch.backend.raw_prompts[0].turn.cancellation.cancelled
    assert list(stages) == []
    assert not turn.cancellation.cancelled


def test_cancelling_the_turn_ends_the_suggestion(editor):
    typing = editor("x):\n    return x\n").open("def f(§")
    turn = typing.onyx.new_turn()
    stages = typing.completer.suggest(typing.buffer, turn)
    next(stages)
    turn.cancellation.cancel()
    assert list(stages) == []


def test_a_crlf_file_with_a_mark_gets_the_same_prompt_and_its_own_line_ends(scratch, editor):
    typing = editor("x):\n\treturn '🙂'").open("# 🙂\r\ndef f(§\r\n")
    assert typing.pause() == "x):\r\n\treturn '🙂'"
    assert scratch.backend.last_raw_prompt == "# 🙂\ndef f("
    typing.type("x):\r\n")
    assert typing.peek() == "\treturn '🙂'"


@pytest.mark.parametrize(
    ("text", "keys"), [("x = 1  # §", "a"), ("x = '§'", "a"), ("x = abc§", "\b")]
)
def test_the_smart_trigger_keeps_quiet_unless_asked_or_off(editor, text, keys):
    smart, plain = editor("z", "z").open(text), editor(smartTrigger=False).open(text)
    smart.type(keys)
    plain.type(keys)
    assert [smart.pause(), smart.pause(invoked=True), plain.pause()] == [None, "z", "z"]


def test_typing_over_a_selection_is_not_deleting(editor):
    typing = editor("1").open("x = something§")
    typing.replace(4, 13, "-")
    assert typing.pause() == "1"


def test_a_dismissed_completion_does_not_come_back(scratch, editor, monkeypatch):
    typing = editor("1", "2").open("x = §")
    typing.pause()
    typing.signal("dismissed")
    assert typing.peek() is None
    typing.type("-")
    assert typing.pause() is None
    monkeypatch.setattr("onyx_fim._trigger._QUIET_SECONDS", 0)
    assert typing.pause() == "2"


@pytest.mark.parametrize("path", [".env", "private/a.py", "src/../.env", "../outside.py"])
def test_a_hidden_file_is_neither_completed_nor_shown_to_the_model(scratch, editor, path):
    scratch.write({".onyxnoai": "private/\n"})
    typing = editor(warmUp=True).open("import hush\ndef hush(): §", path)
    typing.rest()
    assert typing.pause(invoked=True) is None
    assert scratch.backend.raw_prompts == []
    typing.open("x = §").pause()
    assert "hush" not in scratch.backend.last_raw_prompt


def test_a_file_that_becomes_hidden_leaves_the_context_and_the_memory(scratch, editor):
    typing = editor("1").open("def hush(): pass", "b.py").open("x = §")
    typing.pause()
    assert "hush" in scratch.backend.last_raw_prompt
    scratch.write({".onyxnoai": "b.py\n"})
    typing.type("-")
    assert typing.pause()
    assert "hush" not in scratch.backend.last_raw_prompt
    scratch.write({".onyxnoai": "*.py\n"})
    assert typing.peek() is None


@pytest.mark.parametrize(
    "setting",
    ['"onyx.privacy.workspaceAiDisabled": true', '"onyxcode.autocomplete.enabled": false'],
)
def test_switching_off_reaches_a_running_completer(scratch, editor, setting):
    typing = editor("abc", warmUp=True).open("x = §")
    typing.pause()
    typing.rest()
    scratch.backend.raw_prompts.clear()
    scratch.write({".onyx/settings.json": f"{{{setting}}}"})
    assert typing.peek() is None
    typing.type("a" * 50)
    typing.rest()
    assert typing.pause(invoked=True) is None
    assert scratch.backend.raw_prompts == []


def test_open_files_lend_their_imports_and_signatures_and_these_then_stay_still(scratch, editor):
    other = "import decimal\n\nclass Basket:\n    def total(self, tax=0):\n        return 42\n"
    typing = editor().open(other, "shop.py").open("t = §")
    typing.pause()
    first = scratch.backend.last_raw_prompt
    assert first == (
        "# From shop.py:\n# import decimal\n# class Basket\n#     def total(self, tax=0)\n\nt = "
    )
    typing.type("basket.")
    typing.pause()
    assert scratch.backend.last_raw_prompt == first + "basket."


def test_of_a_long_outline_what_is_named_near_the_cursor_comes_first(scratch, editor):
    other = "".join(f"def helper_{number}(value): pass\n" for number in range(300))
    editor().open(other, "b.py").open("from b import helper_250\nt = §").pause()
    assert "# def helper_250(value)" in scratch.backend.last_raw_prompt
    assert len(scratch.backend.last_raw_prompt) < 400


def test_a_closed_file_lends_nothing_and_nor_does_any_when_the_setting_is_off(scratch, editor):
    closed = editor().open("def f(): pass", "b.py")
    closed.signal("closed")
    for typing in (closed, editor(crossFileContext=False).open("def f(): pass", "b.py")):
        typing.open("t = §").pause()
        assert scratch.backend.last_raw_prompt == "t = "


class Index:
    def __init__(self, failure=None):
        self.waits, self.failure = [], failure

    @hookimpl
    def register_services(self):
        return {Retriever: lambda: self}

    def search(self, query, turn, *, limit=5, wait=True):
        self.waits.append(wait)
        if self.failure:
            raise self.failure
        return [Passage("a.py", 1, 1, "own", 2), Passage("tax.py", 1, 1, "RATE = 20", 1)]


def test_the_index_is_searched_once_in_the_background_and_without_waiting(scratch, editor):
    index = Index()
    typing = editor(plugins=[index]).open("rate = §")
    typing.rest()
    typing.type("a" * 60)
    typing.rest()
    typing.pause()
    assert scratch.backend.last_raw_prompt.startswith("# From tax.py:\n# RATE = 20\n\nrate = ")
    assert index.waits == [False]


def test_a_failing_index_costs_only_its_passage(editor):
    typing = editor("1", plugins=[Index(OnyxError("off"))]).open("rate = §")
    typing.rest()
    assert typing.pause() == "1"


def test_the_prompt_shrinks_to_fit_a_small_model(scratch, editor):
    scratch.backend.model = Model("m", 256)
    assert editor("1").open("y = 12345\n" * 900 + "x = §").pause() == "1"
    assert len(scratch.backend.last_raw_prompt) / 4 + 128 < 256


def test_a_cursor_outside_the_text_gets_nothing(editor):
    typing = editor()
    assert list(typing.completer.suggest(Buffer("a.py", "x", 9), typing.onyx.new_turn())) == []


def test_memory_stays_flat_over_many_edits(scratch, editor):
    typing = editor().open("value = 1\n" * 500 + "x = §")

    def used_after(rounds):
        for _ in range(rounds):
            typing.type("ab")
            typing.pause()
        typing.rest()
        scratch.backend.raw_prompts.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        # A leak shows in every stretch. A table of the interpreter's that grows shows in one.
        used = map(used_after, [40, 80, 80])
        assert any(after - before < 60_000 for before, after in pairwise(used))
    finally:
        tracemalloc.stop()


class Endings(list):
    @hookimpl
    def on_completion(self, completion):
        if not completion.is_warming:
            self.append(completion.finish_reason)


@pytest.mark.parametrize("reply", ["1", "1\n\ny = 2\nz = 3\n", "1\ny = 2\n```\nThat is it.\n"])
def test_a_suggestion_that_is_whole_is_not_reported_as_cancelled(editor, reply):
    onyx = editor(reply, plugins=[endings := Endings()]).onyx
    assert onyx.suggest("a.py", "x = ").startswith("1")
    assert endings == ["stop"]


def test_a_drafted_line_is_finished_and_an_abandoned_block_is_cancelled(editor):
    replies = ["um(a)\ny = 2\nz = 3\n", "1\ny = 2\nz = 3\n"]
    user = editor(*replies, plugins=[endings := Endings()], warmUp=True).open("x = §")
    user.type("s")
    user.rest()
    stages = user.open("w = §", "b.py").stages()
    next(stages)
    stages.close()
    assert endings == ["stop", "cancelled"]
