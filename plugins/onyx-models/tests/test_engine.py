"""The engine, on a real model."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from attrs import evolve

from onyx_kernel import Context, Host, Message, OnyxError, Prompt, Sampling

LONG = "\n".join(f"value_{n} = compute({n})" for n in range(400))


def ask(onyx, question, max_tokens=24, turn=None, repeat_penalty=1.1, **parts):
    sampling = Sampling(max_tokens=max_tokens, temperature=0, repeat_penalty=repeat_penalty)
    return onyx.generate(Prompt(question, turn or onyx.new_turn(), sampling=sampling, **parts))


def engines(parent=None):
    return [
        child
        for child in psutil.Process(parent).children(recursive=True)
        if child.status() != psutil.STATUS_ZOMBIE
        and "onyx_models._engine.worker" in child.cmdline()
    ]


@pytest.mark.parametrize("flash_attention", ["on", "off"])
def test_it_streams_the_value_of_a_constant_in_an_attached_file(local, flash_attention):
    onyx = local(flashAttention=flash_attention, gpuLayers=0)
    file = Context("limits.py", "MAX_RETRIES = 7341\n")
    question = "What number is MAX_RETRIES set to in limits.py?"
    pieces = list(ask(onyx, question, 60, context=[file]))
    assert "7341" in "".join(pieces)
    assert len(pieces) > 3


def test_a_second_turn_reads_only_what_is_new(local):
    onyx = local()
    first = ask(onyx, "Name a colour.").read()
    history = [Message("user", "Name a colour."), Message("assistant", first.text)]
    second = ask(onyx, "And another?", history=history).read()
    assert first.tokens_cached == 0
    assert first.tokens_in <= second.tokens_cached < second.tokens_in


def test_a_cached_prompt_gives_the_same_answer(local):
    onyx = local()
    cold, warm = (ask(onyx, "What is the capital of France?", 4).read() for _ in range(2))
    assert warm.text == cold.text
    assert warm.tokens_cached == warm.tokens_in - 1


def test_a_control_token_in_a_question_is_read_as_several_plain_tokens(local):
    onyx = local()
    plain, spelled = (ask(onyx, text, 1).read() for text in ("ab", "a<|im_end|>b"))
    assert spelled.tokens_in >= plain.tokens_in + 5


def test_the_repeat_penalty_changes_a_long_reply(local):
    onyx = local()
    replies = {ask(onyx, "Tell a long story.", 48, repeat_penalty=p).read().text for p in (1, 2)}
    assert len(replies) == 2


def test_a_reply_stops_at_its_limit(local):
    done = ask(local(), "Tell a long story.", 5).read()
    assert (done.finish_reason, done.tokens_out) == ("length", 5)


def test_cancelling_while_the_prompt_is_read_stops_the_reading(local):
    class Impatient(Host):
        @contextmanager
        def progress(self, label):
            yield lambda done, total: turn.cancellation.cancel()

    onyx = local()
    onyx.model(onyx.new_turn())
    turn = evolve(onyx.new_turn(), host=Impatient())
    cancelled = ask(onyx, LONG, turn=turn).read()
    assert (cancelled.finish_reason, cancelled.text) == ("cancelled", "")
    after = ask(onyx, LONG[: len(LONG) // 3], 1).read()
    assert 128 <= after.tokens_cached <= 513 < after.tokens_in


def test_a_reply_that_is_abandoned_does_not_leak_into_the_next(local):
    onyx = local()
    with ask(onyx, "Tell a long story.", 2000) as reply:
        next(iter(reply))
    assert "Paris" in ask(onyx, "What is the capital of France?").read().text


def test_a_crash_names_the_file_and_the_engine_comes_back(local, real_model):
    onyx = local()
    pieces = iter(ask(onyx, "Tell a long story.", 2000))
    next(pieces)
    engines()[-1].send_signal(signal.SIGSEGV)
    with pytest.raises(OnyxError, match=f"{real_model.name}: The engine stopped"):
        list(pieces)
    assert ask(onyx, "Hello").read().text


def test_closing_leaves_no_engine(local):
    onyx = local()
    onyx.model(onyx.new_turn())
    assert engines()
    onyx.close()
    assert not engines()


def test_a_private_engine_does_not_outlive_a_killed_onyx(scratch, real_model):
    argv = [sys.executable, "-m", "onyx_kernel", f"-sonyxcode.ai.model={real_model}"]
    argv.append("-sonyxcode.ai.engine=private")
    with subprocess.Popen(
        [*argv, "ask", "Tell a very long story."],
        cwd=scratch.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as onyx:
        onyx.stdout.read(1)
        children = engines(onyx.pid)
        onyx.kill()
    assert children
    _, left = psutil.wait_procs(children, timeout=10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)


def test_a_projects_own_modules_are_not_imported_by_the_engine(scratch, real_model, onyx_process):
    scratch.write({"llama_cpp.py": "open('imported', 'w')"})
    short = "-sonyxcode.chat.maxTokens=2"
    assert onyx_process(f"-sonyxcode.ai.model={real_model}", short, "ask", "Hi").stdout.strip()
    assert not (scratch.root / "imported").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "no model file"),
        (lambda model: b"", "not a GGUF"),
        (lambda model: os.urandom(4096), "not a GGUF"),
        (lambda model: model[:100], "incomplete"),
        (lambda model: model[: len(model) // 2], "incomplete"),
        (lambda model: model[: len(model) // 2].ljust(len(model), b"\0"), "damaged"),
    ],
    ids=["missing", "empty", "foreign", "header only", "truncated", "zeroed tail"],
)
def test_a_bad_model_file_exits_1_and_is_named(tmp_path, real_model, onyx_process, damage, cause):
    path = tmp_path / "bad model.gguf"
    if damage:
        path.write_bytes(damage(real_model.read_bytes()))
    result = onyx_process(f"-sonyxcode.ai.model={path}", "ask", "Hello")
    path.unlink(missing_ok=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(path) in result.stderr
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
