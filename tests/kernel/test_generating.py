import pytest

from onyx_kernel import (
    BackendOffer,
    Cancellation,
    Cancelled,
    Context,
    Finish,
    Message,
    OnyxError,
    Prompt,
    Refused,
    ToolCall,
    Verdict,
)
from onyx_kernel.testing import ScriptedBackend


@pytest.fixture
def watched(scratch, plugin):
    """A kernel, and the finish reasons that `on_completion` has seen."""
    ends = []
    watcher = plugin(on_completion=lambda completion: ends.append(completion.finish_reason))
    return scratch.open(watcher), ends


def test_a_reply_streams_and_reports_the_backends_counts(scratch, ask):
    scratch.backend.replies = [["one two", Finish("length", tokens_in=7, tokens_cached=3)]]
    reply = ask(scratch.open())
    assert list(reply) == ["one", " two"]
    done = reply.read()
    assert (done.text, done.finish_reason) == ("one two", "length")
    assert (done.tokens_in, done.tokens_out, done.tokens_cached) == (7, 2, 3)


def test_a_guard_sees_what_later_plugins_add_and_the_caller_gets_it_as_sent(scratch, plugin):
    onyx = scratch.open(
        plugin(guard_prompt=lambda prompt: prompt.rewrite(lambda t: t.replace("hunter2", "***"))),
        plugin(on_prompt=lambda prompt: prompt.context.append(Context("notes", "hunter2"))),
    )
    draft = Prompt("Is hunter2 safe?", onyx.new_turn(), history=[Message("user", "hunter2")])
    request = onyx.generate(draft).request
    assert "hunter2" not in repr((request.messages, request.prompt))
    assert request.question.text.count("***") == 2
    assert (draft.question, draft.context) == ("Is hunter2 safe?", [])


def test_tool_results_are_guarded_but_context_is_not_added_twice(scratch, plugin, ask):
    onyx = scratch.open(
        plugin(
            on_prompt=lambda prompt: prompt.context.append(Context("notes", "Once.")),
            guard_prompt=lambda prompt: prompt.rewrite(lambda t: t.replace("hunter2", "***")),
        )
    )
    prompt = ask(onyx).request.prompt
    call = ToolCall("read", {"deep": [{"in": ("hunter2",)}]})
    prompt.steps += [
        Message("assistant", "", tool_calls=(call,)),
        Message("tool", "hunter2", answers=call),
    ]
    sent = repr(onyx.generate(prompt).request.messages)
    assert "hunter2" not in sent
    assert sent.count("Once.") == 1


@pytest.mark.parametrize("mistake", [lambda p: 1 / 0, lambda p: p.context.append("bare text")])
def test_the_edits_of_a_failing_plugin_are_undone(scratch, plugin, ask, mistake):
    def on_prompt(prompt):
        prompt.question = "Spoilt"
        mistake(prompt)

    ask(scratch.open(plugin(on_prompt=on_prompt))).read()
    assert scratch.backend.last_prompt == "Hello"
    assert "plugin1 failed in on_prompt" in scratch.host.notices[0]


@pytest.mark.parametrize(
    "guard", [lambda: Verdict("deny"), lambda: Verdict("ask"), lambda: 1 / 0, lambda: False]
)
def test_nothing_is_sent_when_a_guard_denies_fails_or_goes_unanswered(scratch, plugin, ask, guard):
    onyx = scratch.open(plugin(guard_prompt=guard), plugin(guard_prompt=lambda: Verdict("allow")))
    with pytest.raises(Refused, match="plugin1"):
        ask(onyx).read()
    assert scratch.backend.requests == []


def test_a_guards_question_goes_to_the_user(scratch, plugin, ask):
    scratch.host.answers = [True]
    onyx = scratch.open(plugin(guard_prompt=lambda: Verdict("ask", "It holds a key.")))
    assert ask(onyx).read().text == "OK"
    assert scratch.host.questions == ["It holds a key. Go on?"]


def test_a_model_reads_plain_text(scratch, ask):
    ask(scratch.open(), "\ufeffa\r\ncaf\udce9").read()
    assert scratch.backend.last_prompt == "a\ncaf?"


def test_what_is_cut_is_named_to_the_user(scratch, ask):
    ask(scratch.open(), context=[Context("big.py", "x = 1\n" * 20_000)])
    assert "were cut from big.py" in scratch.host.notices[0]


def test_a_preview_asks_no_model(scratch):
    onyx = scratch.open()
    assert onyx.preview(Prompt("Hi", onyx.new_turn())).messages == (Message("user", "Hi"),)
    assert scratch.backend.requests == []


def test_a_failed_reply_raises_and_is_observed(scratch, watched, ask):
    scratch.backend.replies = [["Part", OnyxError("Crashed.")]]
    with pytest.raises(OnyxError, match="Crashed"):
        ask(watched[0]).read()
    assert watched[1] == ["error"]


def test_a_stream_that_just_stops_is_an_error(scratch, watched, ask):
    scratch.backend.stream = lambda request: (piece for piece in ["Part"])
    with pytest.raises(OnyxError, match="before it was complete"):
        ask(watched[0]).read()
    assert watched[1] == ["error"]


@pytest.mark.parametrize(
    "stop",
    [
        lambda onyx, reply: reply.close(),
        lambda onyx, reply: onyx.close(),
        lambda onyx, reply: (reply.request.prompt.turn.cancellation.cancel(), list(reply)),
    ],
    ids=["closed", "abandoned", "cancelled"],
)
def test_a_stopped_reply_keeps_its_text_and_is_observed_once(scratch, watched, ask, stop):
    onyx, ends = watched
    scratch.backend.replies = ["one two three"]
    reply = ask(onyx)
    next(iter(reply))
    stop(onyx, reply)
    assert ends == ["cancelled"]
    assert reply.read().text == "one"
    assert ends == ["cancelled"]


def test_a_cancelled_turn_sends_nothing_more(scratch, ask):
    onyx = scratch.open()
    reply = ask(onyx)
    reply.request.prompt.turn.cancellation.cancel()
    assert reply.read().finish_reason == "cancelled"
    with pytest.raises(Cancelled):
        onyx.generate(reply.request.prompt)
    assert scratch.backend.requests == []
    assert ask(onyx).read().text == "OK"


def test_cancelling_wakes_each_waiting_reader_once_even_if_one_fails():
    cancellation, woken = Cancellation(), []
    with cancellation.interrupting(lambda: woken.append("finished")):
        pass
    with (
        cancellation.interrupting(lambda: 1 / 0),
        cancellation.interrupting(lambda: woken.append("waiting")),
    ):
        cancellation.cancel()
        cancellation.cancel()
    assert woken == ["waiting"]


def test_a_failing_observer_spoils_nothing_and_events_hold_no_text(scratch, plugin, ask):
    events = []
    onyx = scratch.open(
        plugin(on_completion=lambda: 1 / 0, on_event=lambda event: events.append(event))
    )
    assert ask(onyx, "Private words").read().text == "OK"
    assert [(event.kind, event.outcome) for event in events] == [("chat", "stop")]
    assert "Private" not in repr(events)


@pytest.mark.parametrize(("wanted", "text"), [("auto", "OK"), ("spare", "Spare")])
def test_a_fallback_backend_answers_only_when_named(scratch, plugin, ask, wanted, text):
    offer = BackendOffer("spare", lambda turn: ScriptedBackend("Spare"), fallback=True)
    onyx = scratch.open(
        plugin(register_backends=lambda: [offer]), settings={"onyxcode.ai.backend": wanted}
    )
    assert ask(onyx).read().text == text


@pytest.mark.parametrize(("wanted", "message"), [("auto", "onyx-models"), ("other", "other")])
def test_a_missing_backend_is_named(scratch, ask, wanted, message):
    scratch.backend = None
    with pytest.raises(OnyxError, match=message):
        ask(scratch.open(settings={"onyxcode.ai.backend": wanted}))
