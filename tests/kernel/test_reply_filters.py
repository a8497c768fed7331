import pytest

from onyx_kernel import Effect, OnyxError, Purpose, Refused, Retraction, Tool, ToolCall


def shouting(lines):
    for line in lines:
        yield line.upper()


@pytest.fixture
def filtered(scratch, plugin, ask):
    def run(reply, *filters, **parts):
        scratch.backend.replies = [reply]
        return ask(scratch.open(*(plugin(filter_reply=each) for each in filters)), **parts)

    return run


def test_filters_chain_and_the_reply_still_streams_by_lines(filtered):
    reply = filtered("one two\nthree", shouting, lambda lines: (f"> {line}" for line in lines))
    assert list(reply) == ["> ONE TWO\n", "> THREE"]
    assert reply.read().text == "> ONE TWO\n> THREE"


@pytest.mark.parametrize(
    ("each", "text"), [(lambda: None, "a\nb"), (lambda lines: "".join(lines)[::-1], "b\na")]
)
def test_a_filter_may_return_nothing_or_a_whole_text(filtered, each, text):
    assert filtered("a\nb", each).read().text == text


def test_a_filter_that_stops_early_loses_no_tool_call(filtered):
    tool, call = Tool("look", "", lambda call, turn: "", effect=Effect.READ), ToolCall("look")
    done = filtered(["a\nb\nc", call], lambda lines: next(lines), tools=[tool]).read()
    assert (done.text, done.tool_calls) == ("a\n", (call,))


def test_a_filter_starts_afresh_when_the_text_so_far_was_reasoning(filtered):
    reply = filtered("hmm\nwell\n</think>yes", shouting)
    assert isinstance(list(reply)[-2], Retraction)
    assert reply.read().text == "YES"


@pytest.mark.parametrize("each", [lambda lines: (1 / 0 for _ in lines), lambda: [1]])
def test_a_broken_filter_lets_nothing_through(filtered, each):
    reply = filtered("secret", each)
    with pytest.raises(Refused, match="plugin1 failed in filter_reply"):
        list(reply)
    assert (reply.read().text, reply.read().finish_reason) == ("", "error")


def test_the_backends_failure_is_not_blamed_on_a_filter_nor_hidden_by_it(filtered):
    reply = filtered(["half", OnyxError("The server died.")], lambda lines: [*lines, " done"])
    with pytest.raises(OnyxError, match=r"^The server died"):
        next(iter(reply))


def test_a_summary_is_not_filtered(filtered):
    assert filtered("quiet", shouting, purpose=Purpose.SUMMARY).read().text == "quiet"
