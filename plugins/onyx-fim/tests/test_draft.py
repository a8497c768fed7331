import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from onyx_kernel import Finish, Model


@pytest.fixture
def typing(editor):
    """Each key is typed once the model has finished with the one before."""

    def start(text, *replies, **settings):
        made = editor(*replies, warmUp=True, **settings).open(text)
        press = made.type
        made.type = lambda keys: [(press(key), made.rest()) for key in keys]
        made.press = press
        made.rest()
        return made

    return start


@pytest.fixture
def slow(scratch, monkeypatch):
    """Holds each reply back until `go` is set."""
    started, go, complete = threading.Event(), threading.Event(), scratch.backend.complete

    def held(prompt):
        if prompt.max_tokens:
            started.set()
            assert go.wait(30)
        yield from complete(prompt)

    monkeypatch.setattr(scratch.backend, "complete", held)
    yield started, go
    go.set()


def written(scratch):
    return [prompt for prompt in scratch.backend.raw_prompts if prompt.max_tokens]


def test_a_pause_finds_the_line_written(scratch, typing):
    user = typing("total = §\n", "um(items)")
    user.type("sum(it")
    assert user.peek() == user.pause() == "ems)"
    assert len(written(scratch)) == 1


def test_the_rest_of_the_block_is_written_only_after_the_pause(scratch, typing):
    user = typing("def f§", "x, y):\n", "    return x\n")
    user.type("(x")
    assert len(written(scratch)) == 1
    assert [stage.text for stage in user.stages()] == [", y):", ", y):\n    return x"]
    assert scratch.backend.last_raw_prompt == "def f(x, y):\n"


@pytest.mark.parametrize(("later", "shown"), [("m.sum(items)", "m.sum(items)"), ("x.y", "m.sum")])
def test_an_unsure_line_grows_as_it_is_typed_along_but_never_changes(typing, later, shown):
    user = typing("total = §\n", ["um.sum", Finish("unsure")], later)
    user.type("n")
    assert user.peek() == "um.sum"
    user.type("u")
    assert user.peek() == shown


def test_a_key_that_disagrees_starts_another_draft(typing):
    user = typing("total = §\n", "um(items)", "ar(x)")
    user.type("sq")
    assert user.pause() == "ar(x)"


def test_a_draft_does_not_outlive_a_change_elsewhere(typing):
    user = typing("a = 1\nb = §", "lder", "new")
    user.type("o")
    user.replace(0, 1, "c", cursor=11)
    user.rest()
    assert user.pause() == "new"


def test_a_pause_waits_for_a_draft_that_is_under_way(scratch, typing, slow):
    user, (started, go) = typing("total = §\n", "um(items)"), slow
    user.press("s")
    assert started.wait(30)
    user.press("um")
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(user.pause)
        go.set()
    assert shown.result() == "(items)"
    assert len(written(scratch)) == 1


def test_cancelling_ends_the_wait_for_a_draft(typing, slow):
    user, (started, _) = typing("total = §\n", "um(items)"), slow
    user.press("s")
    assert started.wait(30)
    turn = user.onyx.new_turn()
    threading.Timer(0.05, turn.cancellation.cancel).start()
    assert list(user.completer.suggest(user.buffer, turn)) == []
    slow[1].set()


@pytest.mark.parametrize(
    ("text", "settings"), [("x = §", {"writeAhead": False}), ("x = 1  # §", {})]
)
def test_nothing_is_drafted_when_it_is_off_or_a_pause_would_ask_nothing(
    scratch, typing, text, settings
):
    typing(text, **settings).type("ab")
    assert written(scratch) == []


def test_typing_sends_nothing_to_another_machine(scratch, typing):
    scratch.backend.model = Model("far", 8192, remote=True)
    typing("x = §").type("ab")
    assert scratch.backend.raw_prompts == []


def test_a_draft_is_not_shown_once_its_file_is_hidden(scratch, typing):
    user = typing("total = §\n", "um(items)")
    user.type("s")
    scratch.write({".onyxnoai": "a.py"})
    assert user.pause() is None


def test_the_debounce_holds_only_for_what_is_costly_to_start(scratch, typing):
    user = typing("x = §\n" + "y = 1\n" * 9, debounceMs=5000)
    user.type("a")
    assert user.completer.debounce_ms == 0
    user.move(30)
    assert 0 < user.completer.debounce_ms < 400
    scratch.backend.model = Model("far", 8192, remote=True)
    user.type("b")
    assert user.completer.debounce_ms == 5000


def test_on_battery_the_model_waits_for_a_short_pause(scratch, typing, monkeypatch):
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(power_plugged=False))
    user = typing("total = §\n", "(items)")
    user.type("sum")
    assert written(scratch) == []
    assert 0 < user.completer.debounce_ms < 400
    assert user.pause() == "(items)"


def test_a_line_that_is_typed_along_never_changes_and_still_grows_into_its_block(scratch, typing):
    user = typing("§", "f ready:\n", "    go()\n\nother()\n")
    for count, key in enumerate("if rea", 1):
        user.type(key)
        assert user.peek() == "if ready:"[count:]
    assert [(stage.text, stage.can_grow) for stage in user.stages()] == [
        ("dy:", True),
        ("dy:\n    go()", False),
    ]


def test_a_slip_that_is_deleted_brings_the_draft_back(scratch, typing):
    user = typing("total = §\n", "um(items)", "[1:]")
    user.type("sux\b")
    assert user.peek() == "m(items)"
    assert len(written(scratch)) == 2


def test_brackets_that_the_editor_closes_leave_the_cached_prompt_alone(scratch, typing):
    scratch.backend.model = Model("qwen2.5-coder", 8192)
    user = typing("total = §\nprint(total)\n", "ilter\n", "other\n", "items)\n")
    user.type("f")
    first = scratch.backend.last_raw_prompt
    user.replace(9, 9, "()")
    user.rest()
    user.move(10)
    user.rest()
    assert scratch.backend.last_raw_prompt == first + "("
    assert user.peek() == "items"


def test_the_next_line_is_drafted_before_this_one_is_typed_out(scratch, typing):
    user = typing("§", "f ready:\n", "\n    go(now)\n")
    user.type("if read")
    assert (user.peek(), scratch.backend.last_raw_prompt) == ("y:", "if ready:")
    user.type("y:\n    ")
    assert (user.peek(), len(written(scratch))) == ("go(now)", 2)
