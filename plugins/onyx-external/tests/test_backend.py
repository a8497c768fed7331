from contextlib import contextmanager

import pytest

from onyx_kernel import Context, Prompt


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_shows_as_progress_that_ends_before_the_text(scratch, server, connect, field):
    seen = []

    @contextmanager
    def progress(label):
        seen.append(label)
        yield
        seen.append("closed")

    scratch.host.progress = progress
    thought = {field: "Hm."}
    server.routes["/v1/chat/completions"] = server.saying(thought, thought, "Yes", thought, ".")
    onyx = connect(server.url)
    seen.extend(onyx.generate(Prompt("Hi", onyx.new_turn())))
    assert seen == ["Waiting for tiny", "closed", "tiny is thinking", "closed", "Yes", "."]


def test_a_llama_server_that_will_not_count_is_not_asked_twice(server, connect, ask):
    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 2048}}
    reply = ask(connect(server.url), system="Be brief.", context=[Context("a.py", "x = 1")])
    assert reply.text == "Hello"
    assert len(server.sent("/tokenize")) == 1
