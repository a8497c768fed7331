"""Completion together with the sanitizer, the kill switch and the real engine."""

import json

import pytest

from onyx_fim._completer import Completer
from onyx_kernel import Activity, Buffer, Model, hookimpl

KEY = "AKIA" + "Q3ZV7N2LXB5TW8RD"
QWEN = frozenset({"<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"})
COLOURS = (
    'red_colour = lookup_colour("red")\ngreen_colour = lookup_colour("green")\n'
    'blue_colour = lookup_colour("blue")\nblack_colour = look'
)


def suggested(onyx, text, path="a.py"):
    buffer = Buffer(path, text.replace("§", ""), text.index("§"))
    return [s.text for s in onyx.get(Completer).suggest(buffer, onyx.new_turn(), invoked=True)]


@pytest.fixture
def sanitized(scratch):
    scratch.installed = ["onyx-fim", "onyx-airgap", "onyx-sandbox"]
    scratch.backend.model = Model("m", 8192, controls=QWEN)
    return scratch.open()


@pytest.fixture
def real(scratch, real_model):
    scratch.installed, scratch.backend = ["onyx-fim", "onyx-models"], None
    return {"onyxcode.ai.model": str(real_model), "onyxcode.autocomplete.temperature": 0}


def test_secrets_on_both_sides_and_in_open_files_are_redacted_without_a_word(scratch, sanitized):
    other = Buffer("b.py", f'def connect(key="{KEY[:-1]}E"): pass\n')
    sanitized.get(Completer).prompter.note_open(other)
    assert suggested(sanitized, f'a = "{KEY}"\nb = §\nc = "{KEY}"\n') == ["OK"]
    assert "AKIA" not in scratch.backend.last_raw_prompt
    assert scratch.backend.last_raw_prompt.count("<REDACTED:") == 3
    assert scratch.host.questions == scratch.host.notices == []


def test_a_redaction_marker_is_never_suggested(scratch, sanitized):
    scratch.backend.replies = ['"<REDACTED:aws-access-key>"']
    assert suggested(sanitized, f'a = "{KEY}"\nb = §') == []


def test_with_the_cursor_inside_a_secret_no_model_is_asked(scratch, sanitized):
    assert suggested(sanitized, f'a = "{KEY[:10]}§{KEY[10:]}"\n') == []
    assert scratch.backend.raw_prompts == []


def test_a_secret_typed_across_two_pauses_is_still_redacted(scratch, sanitized):
    suggested(sanitized, f'a = "{KEY[:10]}§')
    suggested(sanitized, f'a = "{KEY}"\nb = §')
    assert KEY[10:] not in scratch.backend.last_raw_prompt
    assert KEY[:10] not in scratch.backend.last_raw_prompt


@pytest.mark.parametrize("layout", ["{key}\nx = §\n", "x = §\n{key}\n"])
def test_a_private_key_that_the_window_cuts_is_not_sent_in_part(scratch, sanitized, layout):
    body = ("PlainLookingRows" * 4 + "\n") * 45
    key = "-----BEGIN PRIVATE" + f" KEY-----\n{body}-----END PRIVATE KEY-----"
    assert suggested(sanitized, layout.format(key=key)) == ["OK"]
    assert "PlainLooking" not in scratch.backend.last_raw_prompt


def test_the_kill_switch_refuses_the_command(scratch):
    scratch.installed = ["onyx-fim"]
    scratch.write({"a.py": "x = "})
    scratch.run("ai", "off")
    assert scratch.run("complete", "a.py:1:5").exit_code == 3
    assert scratch.backend.raw_prompts == []


def test_warming_downloads_nothing(scratch):
    class Watcher(list):
        @hookimpl
        def on_egress(self, egress):
            self.append(egress)
            raise AssertionError("Nothing may be started or contacted.")

    scratch.installed, scratch.backend = ["onyx-fim", "onyx-models"], None
    completer = scratch.open(watcher := Watcher()).get(Completer)
    completer.observe(Activity("opened", Buffer("a.py", "x = 1\n", 6)))
    assert completer.warmer.background.wait(30)
    assert watcher == scratch.host.questions == scratch.host.notices == []


def test_a_real_model_completes_from_the_middle_of_a_token(scratch, real_model, onyx_process):
    scratch.write({"colours.py": COLOURS.replace("\n", "\r\n")})
    model, one_line = f"-sonyxcode.ai.model={real_model}", "-sonyxcode.autocomplete.multiLine=false"
    done = onyx_process(model, one_line, "complete", "--json", "colours.py:4:20")
    assert json.loads(done.stdout) == {"text": 'up_colour("black")'}, done.stderr


def test_status_says_that_a_real_model_has_no_fim_tokens_without_starting_it(scratch, real):
    class NoChildren:
        @hookimpl
        def on_egress(self):
            raise AssertionError("Nothing may be started.")

    pills = {item.name: item.text for item in scratch.open(NoChildren(), settings=real).status()}
    assert "has no FIM tokens" in pills["completion"]


def test_what_warming_read_is_not_read_again(scratch, real, monkeypatch):
    onyx, replies = scratch.open(settings=real | {"onyxcode.autocomplete.maxTokens": 3}), []
    complete = onyx.complete
    monkeypatch.setattr(onyx, "complete", lambda p: replies.append(complete(p)) or replies[-1])
    completer = onyx.get(Completer)
    completer.observe(Activity("opened", Buffer("a.py", COLOURS[:-4], len(COLOURS) - 4)))
    assert completer.warmer.background.wait(120)
    assert suggested(onyx, COLOURS + "§")[0].startswith("up")
    done = replies[-1].read()
    assert done.tokens_in - done.tokens_cached <= 4 < done.tokens_cached
