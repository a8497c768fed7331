import pytest

from onyx_kernel import Finish, Model, Suggestion, hookimpl

END = ">>>>>>> UPDATED\n"
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("zeta-2", f"x = 12<|user_cursor|>\ny = '🙂12'\nz\n{END}more"),
        ("zeta-2.1", "<|marker_1|>x = 12\ny = '🙂12'\nz\n<|marker_2|><[end▁of▁sentence]>"),
        ("sweep", "x = 12\ny = '🙂12'\nz\n<|file_sep|>more"),
    ],
)
@pytest.mark.parametrize("style", ["{}\n", "{}", "{}\r\n"])
def test_a_rewrite_becomes_a_minimal_edit_in_the_files_own_style(
    edit, scratch, model, reply, style
):
    def styled(text):
        return style.format(text.replace("\n", "\r\n") if "\r" in style else text)

    scratch.backend.model, scratch.backend.replies = Model(model, 8192), [reply]
    editor = edit(styled("x = 1\ny = '🙂1'")).after("x = 1").type("2")
    suggestion = editor.suggest()
    assert suggestion == editor.peek()
    assert suggestion.start == editor.text.index("🙂1") + 2
    assert editor.accept(suggestion).text == styled("x = 12\ny = '🙂12'\nz")


def test_the_model_is_given_the_edits_and_the_region_to_speculate_from(edit, scratch):
    scratch.backend.replies = [f"x = 12\ny = 12\n{END}"]
    editor = edit("x = 1\ny = 1\n", str(scratch.root / "a.py")).after("x = 1").type("2")
    editor.accept(editor.suggest()).suggest()
    first = scratch.backend.raw_prompts[0]
    assert (first.role, first.expected) == ("nextEdit", "x = 12\ny = 1\n")
    assert "+x = 12\n y = 1\n// User accepted prediction:\n--- a/a.py\n" in (
        scratch.backend.last_raw_prompt
    )


def test_sweep_sees_ten_lines_on_each_side_before_and_after_the_edit(edit, scratch):
    scratch.backend.model = Model("sweep", 8192)
    edit("a\n" * 30 + "x = 1\n" + "b\n" * 30).after("x = 1").type("23").suggest()
    window = "a\n" * 10 + "x = {}\n" + "b\n" * 10
    assert f"original/a.py\n{window.format(1)}<|" in scratch.backend.last_raw_prompt
    assert f"current/a.py\n{window.format(123)}<|" in scratch.backend.last_raw_prompt


def test_accepting_a_predicted_rename_starts_the_jump(edit, scratch):
    scratch.backend.replies = [f"size = 12\nf(n)\n{END}"]
    editor = edit("n = 1\nf(n)\n").after("1").type("2")
    assert editor.accept(editor.suggest()).peek() == Suggestion(12, 13, "size")


BODY = "y = 0\n" * 40


@pytest.mark.parametrize(
    "reply",
    [f"x = 12\n{BODY}{END}", "NO_EDITS\n", "", "x = 13\n", [f"x = 13\n{BODY}", Finish("length")]],
)
def test_no_edit_and_a_reply_that_was_cut_off_give_nothing(edit, scratch, reply):
    scratch.backend.replies = [reply]
    assert edit(f"x = 1\n{BODY}").after("1").type("2").suggest() is None
    assert scratch.backend.raw_prompts


@pytest.mark.parametrize("marker", ["<<<<<<< HEAD", "=======", "<|user_cursor|>", "<[fim-middle]>"])
def test_code_that_holds_a_marker_reaches_no_prompt(edit, scratch, marker):
    edit(f"x = 1\n{marker}\n", "conflict.py").after("1").type("2").suggest()
    assert not scratch.backend.raw_prompts
    edit("Title\n========\ny = 1\n").after("1").type("2").suggest()
    assert "conflict.py" not in scratch.backend.last_raw_prompt


@pytest.fixture
def with_secret(edit, scratch):
    scratch.installed = ["onyx-zeta", "onyx-airgap", "onyx-sandbox"]
    editor = edit(f"x = 1\nt = '{SECRET}'\ny = 1\n")
    (shown,) = editor.onyx.redact([SECRET], editor.onyx.new_turn())
    assert shown.startswith("<REDACTED:")
    return editor, shown


def test_an_edit_beside_a_secret_leaves_it_as_it_is(with_secret, scratch):
    editor, shown = with_secret
    scratch.backend.replies = [f"x = 12\nt = '{shown}'\ny = 12\n{END}"]
    editor.accept(editor.after("1").type("2").suggest())
    assert editor.text == f"x = 12\nt = '{SECRET}'\ny = 12\n"
    assert SECRET not in repr(scratch.backend.raw_prompts)


@pytest.mark.parametrize(
    "reply",
    [
        "x = 12\nt = '@'\ny = '@'\n",
        "x = 13\nt = '@'\ny = 13\n",
        "x = 12\nt = '<REDACTED:other>'\ny = 1\n",
        "x = 12\nt = ''\ny = 1\n",
    ],
)
def test_no_suggestion_writes_a_redaction_marker_or_over_a_secret(with_secret, scratch, reply):
    editor, shown = with_secret
    scratch.backend.replies = [reply.replace("@", shown) + END]
    assert editor.after("1").type("2").suggest() is None
    assert scratch.backend.raw_prompts


def test_a_secret_that_the_cursor_splits_is_not_sent(with_secret, scratch):
    editor, _ = with_secret
    editor.after("1").type("2").after(SECRET[:12]).suggest()
    assert not scratch.backend.raw_prompts


def test_the_middle_of_a_private_key_is_not_sent(edit, scratch):
    scratch.installed = ["onyx-zeta", "onyx-airgap", "onyx-sandbox"]
    rows = "".join(f"{'MadeUpRow' * 7}{number:02}\n" for number in range(50))
    editor = edit(f"-----BEGIN PRIVATE KEY-----\n{rows}-----END PRIVATE KEY-----\n")
    editor.after("Row25").suggest(invoked=True)
    assert not scratch.backend.raw_prompts


@pytest.mark.parametrize("name", ["zeta-2", "zeta-2.1", "sweep"])
def test_a_real_model_is_asked_and_its_answer_fits_the_file(edit, scratch, real_model, name):
    class Log:
        def __init__(self):
            self.events = []

        @hookimpl
        def on_event(self, event):
            self.events.append(event)

    scratch.installed, scratch.backend, log = ["onyx-zeta", "onyx-models"], None, Log()
    chosen = {"onyxcode.ai.nextEditModel": str(real_model), "onyxcode.nextEdit.format": name}
    editor = edit("width = 1\nheight = 1\n", plugins=[log], settings=chosen)
    found = editor.after("1").type("0").suggest()
    (event,) = (event for event in log.events if event.kind == "next_edit_pred")
    assert event.outcome in ("stop", "length")
    assert event.tokens_out
    assert found is None or (found.end <= len(editor.text) and "<|" not in found.text)


CALLS = "def f(a):\n    x = g(a, 1)\n    y = g(a, 1)\n    return x + y\n"


@pytest.mark.parametrize(
    ("old", "new", "rewrite"),
    [
        ("x = g(a, 1", "x = g(a, 2", CALLS),
        ("x = g(a, 1", "x = g(a, 2", CALLS.replace("x + y", "x - y")),
        ("x = g(a, 1", "x = g(a, 1, fast=True", CALLS),
        ("x = g(a, 1", "x = g(a, 1, 2, 3", CALLS.replace("1", "1, 2", 1)),
        ("    y = g(a, 1)\n", "", CALLS),
        ("    return", "    log(x)\n    return", CALLS),
        ("    return", "return", CALLS),
        ("x = g(a, 1)\n    y = g(a, 1", "x = g(a, 2)\n    y = g(a, 3", CALLS.replace("1", "2", 1)),
    ],
)
def test_a_prediction_that_undoes_the_users_change_is_dropped(edit, scratch, old, new, rewrite):
    scratch.backend.replies = [rewrite + END]
    assert edit(CALLS).after(old).paste(new, over=len(old)).suggest() is None
    assert scratch.backend.raw_prompts


def test_nor_is_the_edit_before_the_last_undone(edit, scratch):
    text = "x = 1\n" + "f()\n" * 12 + "y = 1\n"
    scratch.backend.replies = [text.replace("y = 1", "y = 3") + END]
    editor = edit(text).after("x = 1").paste("2", over=1).after("y = 1").paste("3", over=1)
    assert editor.suggest() is None


@pytest.mark.parametrize(
    "rewrite", ["x = g(a, 2)\n    y = g(a, 2)", "x = g(a, 2.0)\n    y = g(a, 1)"]
)
def test_a_prediction_that_carries_the_change_on_is_offered(edit, scratch, rewrite):
    scratch.backend.replies = [CALLS.replace("x = g(a, 1)\n    y = g(a, 1)", rewrite) + END]
    assert edit(CALLS).after("1").paste("2", over=1).suggest()
