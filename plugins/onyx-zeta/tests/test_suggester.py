import pickle

import pytest

from onyx_kernel import Activity, Buffer

KILL_SWITCH = "onyx.privacy.workspaceAiDisabled"


def test_with_no_model_named_a_rename_works_and_nothing_is_loaded(edit, scratch):
    scratch.installed, scratch.backend = ["onyx-zeta", "onyx-models"], None
    editor = edit("n = 1\nf(n)\n")
    assert editor.after("1").type("2").suggest(invoked=True) is None
    assert editor.after("n").paste("size", over=1).suggest().text == "size"
    assert not (scratch.home / "models").exists()
    assert not scratch.host.notices


def test_a_rename_needs_no_backend_at_all(edit, scratch):
    scratch.backend = None
    editor = edit("n = 1\nf(n)\n")
    assert editor.after("1").type("2").suggest() is None
    assert editor.after("n").paste("size", over=1).suggest().text == "size"


def test_the_model_is_asked_only_after_an_edit_or_on_request(edit, scratch):
    editor = edit("x = 1\n")
    editor.suggest()
    assert not scratch.backend.raw_prompts
    editor.suggest(invoked=True)
    assert scratch.backend.raw_prompts


def test_a_stale_buffer_gets_nothing(edit):
    editor = edit("n = 1\nf(n)\n").after("n").type("u")
    stale = editor.buffer
    editor.type("m")
    assert editor.suggester.peek(stale) is None
    assert not list(editor.suggester.suggest(stale, editor.onyx.new_turn()))


def test_a_keystroke_during_the_reply_stops_the_model(edit, scratch):
    editor, sent = edit("x = 1\n").after("1").type("2"), []

    def complete(prompt):
        for piece in ("x = ", "13", "\n", "y\n"):
            sent.append(piece)
            yield piece
            editor.type("0")

    scratch.backend.complete = complete
    assert editor.suggest() is None
    assert sent == ["x = ", "13"]


@pytest.mark.parametrize("path", [".env", "src/../.env", "private/a.py", "../outside.py"])
def test_edits_in_a_hidden_file_never_enter_the_ring(edit, scratch, path):
    scratch.write({".onyxnoai": "private/\n"})
    hidden = edit("plum = 1\nplum\n", path).after("plum").type("s")
    assert hidden.peek() is hidden.suggest(invoked=True) is None
    scratch.write({".onyxnoai": ""})
    edit("x = 1\n").after("1").type("2").suggest()
    assert "plum" not in scratch.backend.last_raw_prompt


def test_a_file_that_becomes_hidden_leaves_the_ring(edit, scratch):
    other = edit("plum = 1\nplum\n", "b.py").after("plum").type("s")
    editor = edit("x = 1\n").after("1").type("2")
    editor.suggest()
    assert "plums" in scratch.backend.last_raw_prompt
    scratch.write({".onyxnoai": "b.py\n"})
    editor.suggest()
    assert "plum" not in scratch.backend.last_raw_prompt
    assert other.peek() is None


@pytest.mark.parametrize(
    ("key", "off"), [(KILL_SWITCH, True), ("onyxcode.nextEdit.enabled", False)]
)
def test_while_it_is_switched_off_nothing_is_suggested_or_recorded(edit, scratch, key, off):
    editor = edit("n = 1\nf(n)\n").after("n").type("u")
    editor.onyx.settings.save(key, off)
    assert editor.peek() is editor.suggest(invoked=True) is None
    edit("plum = 1\n", "b.py").after("1").type("2")
    assert not scratch.backend.raw_prompts
    editor.onyx.settings.save(key, not off)
    editor.suggest(invoked=True)
    assert "plum" not in scratch.backend.last_raw_prompt


def test_memory_is_flat_over_ten_thousand_edits(edit, monkeypatch):
    editor = edit("value = 1\n" * 500)
    # Reading the settings and the hiding rules would take most of the time.
    monkeypatch.setattr(editor.suggester, "_is_usable", lambda path: True)

    def held_after(steps):
        for step in steps:
            at = step * 370 % 5000
            editor.replace(at, at + 5, f"v{step:04}")
            if step % 50 == 0:
                editor.suggester.observe(Activity("opened", Buffer(f"{step}.py", editor.text)))
        return len(pickle.dumps((editor.suggester._files, editor.suggester._ring)))

    assert held_after(range(2000)) * 1.1 > held_after(range(2000, 10_000))
