"""The whole plugin against real builds of llama-server and Ollama, with a real, small model."""

import base64
import inspect
import json
import os
import random
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import psutil
import pytest

from onyx_external import _discovery
from onyx_external._tokens import estimate_tokens
from onyx_kernel import (
    Context,
    Control,
    Effect,
    Message,
    OnyxError,
    Prompt,
    RawPrompt,
    Sampling,
    Tool,
    ToolCall,
)

WINDOW, KEY = 512, "sesame"
BRIEF = Sampling(max_tokens=16, temperature=0)
NOISE = random.Random(0).randbytes(600)
READ = Tool("read", "Reads a file.", lambda call, turn: "", effect=Effect.READ)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def answers(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(url, trust_env=False).is_success


@contextmanager
def running(argv, env, ready_url, log):
    with log.open("wb") as output:
        process = psutil.Popen(argv, env=env, stdout=output, stderr=output)
    try:
        while not answers(ready_url):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for started in [*process.children(recursive=True), process]:
                started.kill()
        process.wait()


@contextmanager
def llama_serving(program, model, home, options):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options += f" --host 127.0.0.1 --port {port} -np 1 -t 1"
    argv = [program("llama-server"), "-m", model, *options.split()]
    with running(argv, {**os.environ, "HOME": str(home)}, f"{url}/health", home / "log"):
        yield url


@contextmanager
def ollama_serving(program, home, modelfile, **settings):
    url = f"http://127.0.0.1:{free_port()}"
    env = {
        **os.environ,
        **settings,
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": url,
        "OLLAMA_NO_CLOUD": "1",
    }
    # Where conda has put llama.cpp beside it, Ollama loads that ggml for its own, and crashes.
    own_ggml = Path(program("ollama")).resolve().parents[1] / "lib/ollama/libggml-base.so.0"
    if own_ggml.exists():
        env["LD_PRELOAD"] = str(own_ggml)
    (home / "Modelfile").write_text(f"{modelfile}\nPARAMETER num_thread 1\n")
    with running([program("ollama"), "serve"], env, url, home / "log"):
        create = [program("ollama"), "create", "smol", "-f", home / "Modelfile"]
        subprocess.run(create, env=env, check=True, capture_output=True)
        yield url


@pytest.fixture(scope="module")
def llama_server(program, real_model, tmp_path_factory):
    options = f"-c {WINDOW} --api-key {KEY} --alias smol"
    with llama_serving(program, real_model, tmp_path_factory.mktemp("llama"), options) as url:
        yield url


@pytest.fixture(scope="module")
def ollama(program, real_model, tmp_path_factory):
    modelfile = f"FROM {real_model}\nPARAMETER num_ctx {WINDOW}"
    with ollama_serving(program, tmp_path_factory.mktemp("ollama"), modelfile) as url:
        yield url


@pytest.fixture(params=["llama_server", "ollama"])
def onyx(request, connect, monkeypatch):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", KEY)
    return connect(request.getfixturevalue(request.param) + "/v1")


def test_the_model_and_its_window_are_learned(onyx):
    model = onyx.model(onyx.new_turn())
    assert (model.name.removesuffix(":latest"), model.window, model.remote) == (
        "smol",
        WINDOW,
        False,
    )
    assert 130e6 < model.parameters < 170e6


def test_a_model_without_a_tool_template_is_known_for_one(onyx):
    assert not onyx.model(onyx.new_turn()).has_tool_template


def test_a_question_is_answered_in_pieces(onyx):
    reply = onyx.generate(Prompt("What is the capital of France?", onyx.new_turn(), sampling=BRIEF))
    pieces = list(reply)
    assert "Paris" in "".join(pieces)
    assert 1 < len(pieces) <= reply.read().tokens_out <= 16


def test_a_reply_is_held_to_a_json_schema(onyx):
    city = {"properties": {"city": {"enum": ["Paris", "Rome"]}}, "additionalProperties": False}
    schema = {"type": "object", "required": ["city"], **city}
    assert [*json.loads(onyx.ask("Tell me a story.", model="smol", schema=schema))] == ["city"]


def test_a_prompt_beyond_the_window_is_fitted_and_the_cut_is_named(scratch, onyx, ask):
    big = Context("big.txt", "3.14159 \u6f22\u5b57\n" * 2000)
    reply = ask(onyx, context=[big], sampling=Sampling(max_tokens=1))
    assert WINDOW // 2 < reply.tokens_in < WINDOW
    assert "cut from big.txt" in scratch.host.notices[0]


def test_an_overflow_is_an_error_and_never_a_silent_cut(onyx, ask, monkeypatch):
    monkeypatch.setattr("onyx_external._backend.ExternalBackend.count_tokens", lambda *_: 1)
    with pytest.raises(OnyxError, match="too long for its context window"):
        ask(onyx, "1234567890" * 100, sampling=BRIEF)


def test_tools_and_their_results_are_accepted(onyx, ask):
    call = ToolCall("read", {"path": "a.py"})
    steps = [Message("assistant", "", tool_calls=(call,)), Message("tool", "x = 1", answers=call)]
    assert ask(onyx, tools=[READ], steps=steps, sampling=Sampling(max_tokens=2)).tokens_out


def test_the_server_answers_again_after_a_cancelled_reply(onyx, ask):
    turn = onyx.new_turn()
    reply = onyx.generate(Prompt("Tell me a long story.", turn))
    next(iter(reply))
    turn.cancellation.cancel()
    assert reply.read().finish_reason == "cancelled"
    assert ask(onyx, "Tell me a story.", sampling=Sampling(max_tokens=2)).finish_reason == "length"


def complete(onyx, *parts, **options):
    return onyx.complete(RawPrompt(parts, onyx.new_turn(), **options)).read()


def test_a_raw_prompt_is_continued_with_no_template_and_no_second_space(onyx):
    done = complete(onyx, "RED = 1\nGREEN = 2\nBLUE = 3\nYELLOW = ", max_tokens=8, stop=("\n",))
    assert (done.text, done.finish_reason) == ("4", "stop")
    assert done.tokens_in < 24


def test_a_control_tokens_spelling_stays_text_in_a_raw_prompt(onyx):
    marked, spelled = (
        complete(onyx, "a", mark, "b", max_tokens=0)
        for mark in (Control("<|im_start|>"), "<|im_start|>")
    )
    assert (marked.text, marked.tokens_in) == ("", 3)
    assert spelled.tokens_in > 8


def test_a_raw_prompt_beyond_the_window_is_an_error(onyx):
    with pytest.raises(OnyxError, match="too long for its context window"):
        complete(onyx, "1234567890" * 100)


def test_llama_server_reports_the_prefix_that_it_reused(llama_server, connect, ask, monkeypatch):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", KEY)
    onyx = connect(llama_server)
    first, second = (ask(onyx, sampling=Sampling(max_tokens=1)) for _ in range(2))
    assert second.tokens_cached > first.tokens_in // 2


def test_llama_server_without_its_key_says_how_to_store_one(llama_server, connect, ask):
    with pytest.raises(OnyxError, match=r"401.*onyx external key"):
        ask(connect(llama_server))


def test_ollama_lists_its_models_when_the_named_one_is_missing(ollama, connect, ask):
    with pytest.raises(OnyxError, match=r"named absent: it has smol:latest.*ollama pull"):
        ask(connect(ollama, model="absent"))


def test_a_reply_is_held_to_its_choices(onyx, ask):
    choices = ('a "fruit"', "a stone")
    assert ask(onyx, "What is a pear?", sampling=Sampling(choices=choices)).text in choices


GRANITE_IN_GO = """\
<|start_of_role|>system<|end_of_role|>{{ .System }}{{ if .Tools }}You may call these tools:
<tools>{{ range .Tools }}
{{ json . }}{{ end }}
</tools>

For each call, return a json object within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>{{ end }}<|end_of_text|>
{{ range .Messages }}{{ if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if ne .Role "system" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}\
{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}{{ end }}<|start_of_role|>assistant<|end_of_role|>"""
GRANITE_WITHOUT_TOOLS = """\
{{ range .Messages }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


@pytest.fixture(scope="module", params=["llama-server", "ollama", "ollama-without-tools"])
def starter_server(request, program, starter_model, tmp_path_factory):
    """The starter's address, and the window that Onyx should find there."""
    home = tmp_path_factory.mktemp("starter")
    if request.param == "llama-server":
        serving, window = llama_serving(program, starter_model, home, "-c 2048"), 2048
    elif request.param == "ollama":
        modelfile = f'FROM {starter_model}\nTEMPLATE """{GRANITE_IN_GO}"""'
        serving = ollama_serving(program, home, modelfile, OLLAMA_CONTEXT_LENGTH="6000")
        window = 6000
    else:
        modelfile = f'FROM {starter_model}\nTEMPLATE """{GRANITE_WITHOUT_TOOLS}"""'
        serving, window = ollama_serving(program, home, modelfile), 16384
    with serving as url:
        yield url, window


def test_the_starter_calls_a_tool_and_answers_from_its_result(starter_server, connect, ask):
    url, window = starter_server
    schema = {"properties": {"path": {"type": "string"}, "hint": True}, "required": ["path"]}
    read = Tool("read_file", "Reads a file.", str, effect=Effect.READ, parameters=schema)
    onyx, question = connect(url), "Read the file settings.py and tell me the value of PORT."
    asked = {"tools": [read], "sampling": Sampling(max_tokens=64, temperature=0)}
    first = ask(onyx, question, **asked)
    [call] = first.tool_calls
    assert (first.text, call.name, call.error) == ("", "read_file", "")
    assert call.arguments["path"].endswith("settings.py")
    steps = [
        Message("assistant", "", tool_calls=(call,)),
        Message("tool", "PORT = 7341", answers=call),
    ]
    assert "7341" in ask(onyx, question, steps=steps, **asked).text
    assert onyx.model(onyx.new_turn()).window == window
    if loaded := httpx2.get(f"{url}/api/ps", trust_env=False).json().get("models"):
        stays = datetime.fromisoformat(loaded[0]["expires_at"]) - datetime.now(UTC)
        assert (loaded[0]["context_length"], stays > timedelta(minutes=10)) == (window, True)


def test_the_starter_fills_in_the_middle_from_what_follows(starter_server, connect):
    prefix, suffix, middle = (Control(f"<|fim_{part}|>") for part in ("prefix", "suffix", "middle"))
    before, after = "def area(w, h):\n    ", " = w * h\n    return zone_total\n"
    parts = prefix, before, suffix, after, middle
    assert "zone_total" in complete(connect(starter_server[0]), *parts, max_tokens=8).text


SAMPLES = {
    "prose": "The kernel asks every plugin before it opens a connection, and any denial wins. " * 9,
    "code": inspect.getsource(_discovery),
    "minified": "function(e,t){var n=e[t]||{};return n.a?n.b(e):!0===t&&x(n,0x1f)};" * 9,
    "digits": json.dumps(list(NOISE)),
    "hex": NOISE.hex(),
    "base64": base64.b64encode(NOISE).decode(),
    "letters": "".join(chr(97 + byte % 26) for byte in NOISE),
    "cjk": "\u6f22\u5b57\u3068\u304b\u306a\u3001\ud55c\uae00\u3002" * 30,
    "emoji": "\U0001f9ea \U0001fa84\u200d" * 30,
    "finnish": "Ohjelma kysyy jokaiselta laajennukselta luvan ennen yhteyden avaamista. " * 9,
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_above_a_real_tokenizers_count(llama_server, kind):
    exact = httpx2.post(
        f"{llama_server}/tokenize",
        json={"content": SAMPLES[kind]},
        headers={"Authorization": f"Bearer {KEY}"},
        trust_env=False,
    )
    assert 1 <= estimate_tokens(SAMPLES[kind]) / len(exact.json()["tokens"]) < 2.5
