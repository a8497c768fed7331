"""What a request holds, and how it changes when a server rejects it."""

import json

import pytest

from onyx_kernel import Context, Effect, Message, Overflow, Sampling, Tool, ToolCall

CHAT = "/v1/chat/completions"
READ = Tool("read", "Reads.", lambda call, turn: "", effect=Effect.READ)
CALL = ToolCall("read", {"path": "a.py"})
IMAGE = Context("a.png", "", image="data:image/png;base64,AAAA")
PROSE = "The kernel asks every plugin before it opens a connection, and any denial wins.\n"


def refusal(message, status=400):
    return status, {"error": {"message": message}}, {}


def be_vllm(server, answer, window=4096):
    listed = {"id": "a", "owned_by": "vllm", "max_model_len": window}
    server.routes |= {"/v1/models": {"data": [listed]}, CHAT: lambda handler: answer(handler.body)}


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_comes_apart_from_the_text_and_goes_back(server, connect, ask, field):
    server.routes[CHAT] = server.saying({field: "Hm"}, {field: "."}, "Yes")
    said = Message("assistant", "", tool_calls=(CALL,), reasoning="Look first.")
    reply = ask(connect(server.url), steps=[said, Message("tool", "x", answers=CALL)])
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes")
    assert server.sent()[0]["messages"][1]["reasoning_content"] == "Look first."


def test_a_plain_vllm_is_told_of_tools_in_the_prompt_and_its_calls_are_read(server, connect, ask):
    written = '<tool_call>\n{"name": "read", "arguments": {"path": "a.py"}}\n</tool_call>'
    no_tools = refusal('"auto" tool choice requires --enable-auto-tool-choice to be set')
    be_vllm(server, lambda body: no_tools if "tools" in body else server.saying(written))
    onyx = connect(server.url)
    assert ask(onyx, tools=[READ]).tool_calls == (CALL,)
    steps = [Message("assistant", "", tool_calls=(CALL,) * 2), *[Message("tool", "x = 1")] * 2]
    ask(onyx, system="Rules", tools=[READ], steps=steps)
    *_, last = sent = server.sent()
    assert ["tools" in body for body in sent] == [True, False, False]
    assert [m["role"] for m in last["messages"]] == ["system", "user", "assistant", "user"]
    assert last["messages"][2]["content"] == f"{written}\n{written}"


@pytest.mark.parametrize(("limit", "sent"), [(4096, [None]), (4000, [4000, None]), (99, [99])])
def test_vllm_is_not_asked_for_more_than_its_window(server, connect, ask, limit, sent):
    too_long = refusal("This model's maximum context length is 4096 tokens.")
    be_vllm(server, lambda b: too_long if b.get("max_tokens", 0) > 3900 else server.saying("Hi"))
    assert ask(connect(server.url), sampling=Sampling(max_tokens=limit)).text == "Hi"
    assert [body.get("max_tokens") for body in server.sent()] == sent


def test_a_strict_server_is_asked_again_with_only_the_protocols_fields(server, connect, ask):
    server.routes[CHAT] = [refusal("Unrecognized request argument"), server.saying("Hi")]
    onyx, sampling = connect(server.url), Sampling(top_p=0.9, top_k=20, reasoning=False)
    assert [ask(onyx, sampling=sampling).text for _ in range(2)] == ["Hi", "Hi"]
    extras = [body.keys() & {"top_p", "top_k", "chat_template_kwargs"} for body in server.sent()]
    assert extras == [{"top_p", "top_k", "chat_template_kwargs"}, {"top_p"}, {"top_p"}]


def test_an_image_is_sent_until_the_server_refuses_it(scratch, server, connect, ask):
    server.routes[CHAT] = [refusal("tiny is not a multimodal model"), server.saying("Hi")]
    onyx = connect(server.url)
    assert ask(onyx, context=[IMAGE]).text == "Hi"
    first, second = (body["messages"][0]["content"] for body in server.sent())
    assert (first[1]["image_url"]["url"], type(second)) == (IMAGE.image, str)
    assert "takes no images" in scratch.host.notices[0]
    assert not onyx.model(onyx.new_turn()).takes_images


def test_ollama_gets_an_image_without_its_url(server, connect, ask):
    server.be_ollama("seer:7b", capabilities=["completion", "vision"])
    ask(connect(server.url), context=[IMAGE])
    assert server.sent("/api/chat")[0]["messages"][0]["images"] == ["AAAA"]


def test_a_call_that_the_server_cannot_parse_is_for_the_model_to_mend(server, connect, ask):
    server.routes[CHAT] = refusal("error parsing tool call: raw='{'", 500)
    [call] = ask(connect(server.url), tools=[READ]).tool_calls
    assert "could not be read" in call.error


def test_a_llama_server_that_will_not_count_is_not_asked_twice(server, connect, ask):
    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 2048}}
    reply = ask(connect(server.url), system="Be brief.", context=[Context("a.py", "x = 1")])
    assert reply.text == "Hello"
    assert len(server.sent("/tokenize")) == 1


def counting(server, characters_a_token):
    """A server with a window of 8,192, which counts its prompts."""

    def answer(body):
        tokens = int(len(json.dumps(body["messages"])) / characters_a_token)
        if tokens > 8192:
            return refusal("context_length_exceeded")
        return server.events({"usage": {"prompt_tokens": tokens}}, "[DONE]")

    be_vllm(server, answer, 8192)


def test_the_servers_counts_fill_the_window_and_then_the_cut_stays_put(server, connect, ask):
    counting(server, 4.5)
    big = [Context("big.txt", PROSE * 1000)]
    first, *later = (ask(connect(server.url), context=big).tokens_in for _ in range(4))
    assert first < 4500
    assert len(set(later)) == 1
    assert 5400 < later[0] < 8192 * 5 / 6


def test_after_an_overflow_the_same_prompt_fits(server, connect, ask):
    onyx, big = connect(server.url), [Context("big.txt", PROSE * 1000)]
    counting(server, 4.5)
    ask(onyx, context=big)
    counting(server, 2.5)
    with pytest.raises(Overflow):
        ask(onyx, context=big)
    assert ask(onyx, context=big).tokens_in < 8192


def test_a_count_that_cannot_be_true_and_a_damaged_cache_change_nothing(
    scratch, server, connect, ask
):
    server.routes[CHAT] = server.events({"usage": {"prompt_tokens": 10}}, "[DONE]")
    (cache := scratch.home / "cache/token-counts.json").parent.mkdir(parents=True)
    cache.write_text("{")
    onyx = connect(server.url)
    before = onyx.count_tokens(PROSE, onyx.new_turn())
    ask(onyx, PROSE * 50)
    assert onyx.count_tokens(PROSE, onyx.new_turn()) == before


def test_a_request_can_name_its_own_model(server, connect):
    onyx = connect(server.url)
    onyx.ask("Hi", model="other")
    onyx.ask("Hi")
    assert [body["model"] for body in server.sent()] == ["other", "tiny"]


def test_a_server_that_rejects_a_schema_is_asked_without_it_only_that_once(server, connect):
    rejection = (400, {"error": {"message": "response_format is not supported"}}, {})
    server.routes["/v1/chat/completions"] = [rejection, server.saying("3")]
    onyx = connect(server.url)
    assert [onyx.ask("Hi", schema={"type": "integer"}) for _ in range(2)] == ["3", "3"]
    assert ["response_format" in body for body in server.sent()] == [True, False, True]
