"""What an embedding program calls: ask, choose a model, a schema, asyncio, unsaved text."""

import asyncio
import json
import threading

import pytest

from onyx_kernel import (
    BackendOffer,
    Cancelled,
    Finish,
    Model,
    Onyx,
    OnyxError,
    Prompt,
    Refused,
    Verdict,
)
from onyx_kernel.testing import ScriptedBackend

PERSON = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}


class Stalling:
    """Says one word, and then waits to be cancelled."""

    model = Model("stalling", 8192)

    def __init__(self):
        self.waiting, self.stopped = threading.Event(), threading.Event()

    def count_tokens(self, text):
        return len(text)

    def stream(self, request):
        with request.prompt.turn.cancellation.interrupting(self.stopped.set):
            yield "One"
            self.waiting.set()
            assert self.stopped.wait(30)
        yield Finish()


@pytest.fixture
def stalled(scratch, plugin):
    scratch.backend, backend, endings = None, Stalling(), []
    offering = plugin(
        register_backends=lambda: [BackendOffer("stalling", lambda turn: backend)],
        on_completion=lambda completion: endings.append(completion.finish_reason),
    )
    return scratch.open(offering), backend, endings


def test_a_reply_that_was_cut_off_comes_with_a_notice(scratch):
    scratch.backend.replies = [["Half", Finish("length")]]
    assert scratch.open().ask("Hi") == "Half"
    assert "cut off" in scratch.host.notices[0]


def test_half_an_answer_is_never_returned_as_a_whole_one(stalled):
    onyx, backend, _ = stalled
    turn = onyx.new_turn()
    threading.Thread(target=lambda: backend.waiting.wait(30) and turn.cancellation.cancel()).start()
    with pytest.raises(Cancelled):
        onyx.ask(Prompt("Hi", turn))


def test_a_model_is_chosen_for_an_onyx_or_for_one_request(scratch):
    plugins = {"scripted": scratch.backend}
    with Onyx(scratch.root, installed=[], plugins=plugins, model="usual") as onyx:
        onyx.ask("Hi", model="other")
        onyx.ask("Hi")
    assert [r.prompt.turn.model_name for r in scratch.backend.requests] == ["other", "usual"]


def test_a_backend_with_one_model_does_not_stand_in_for_another(stalled):
    with pytest.raises(OnyxError, match="has only the model stalling, not other"):
        stalled[0].ask("Hi", model="other")


@pytest.mark.parametrize(
    "reply",
    [
        '{"age": 3}',
        '<think>Three.</think> {"age": 3}',
        'Here it is:\n```json\n{"age": 3}\n```\nEnjoy.',
        '{"age": 3, "note": "a </think> b"}',
    ],
)
def test_a_reply_with_a_schema_is_only_the_json(scratch, reply):
    scratch.backend.replies = [reply]
    assert json.loads(scratch.open().ask("Who?", schema=PERSON))["age"] == 3
    assert scratch.backend.last_prompt.count(json.dumps(PERSON)) == 1


@pytest.mark.parametrize(
    ("reply", "schema", "cause"),
    [
        ('{"age": "three"}', PERSON, r"\$\.age: 'three' is not of type"),
        ("Three.", PERSON, "it is not JSON"),
        ("NaN", {"type": "number"}, "it is not JSON"),
        (["12", Finish("length")], {"type": "integer"}, "length limit"),
        ("1", {"type": "numeral"}, "The JSON Schema is not valid"),
        ("1", {"const": object()}, "The JSON Schema is not valid"),
        ("1", {"$ref": "other.json"}, "refers to other.json"),
    ],
)
def test_a_reply_that_misses_its_schema_is_an_error(scratch, reply, schema, cause):
    scratch.backend.replies = [reply]
    with pytest.raises(OnyxError, match=cause):
        scratch.open().ask("Who?", schema=schema)


def test_guards_see_the_schema(scratch, plugin):
    redacting = plugin(guard_prompt=lambda prompt: prompt.rewrite(lambda t: t.replace("Zed", "X")))
    scratch.backend.replies = ["1"]
    scratch.open(redacting).ask("Who?", schema={"description": "Zed"})
    assert scratch.backend.requests[0].prompt.sampling.schema == {"description": "X"}
    assert "Zed" not in scratch.backend.last_prompt


def test_async_asking_and_streaming_give_the_answer(scratch):
    scratch.backend.replies = ["One two", "Three four"]
    onyx = scratch.open()

    async def main():
        return await onyx.ask_async("Hi"), [text async for text in onyx.stream_async("Hi")]

    answer, pieces = asyncio.run(main())
    assert (answer, "".join(pieces), len(pieces)) == ("One two", "Three four", 2)


def test_a_refusal_reaches_the_awaiting_task(scratch, plugin):
    onyx = scratch.open(plugin(guard_prompt=lambda: Verdict("deny", "Not today.")))
    with pytest.raises(Refused, match="Not today"):
        asyncio.run(onyx.ask_async("Hi"))


async def _asks(onyx):
    await onyx.ask_async("Hi")


async def _streams(onyx):
    async for _ in onyx.stream_async("Hi"):
        pass


async def _dawdles(onyx):
    stream = onyx.stream_async("Hi")
    async for _ in stream:
        await asyncio.sleep(30)


@pytest.mark.parametrize("use", [_asks, _streams, _dawdles])
def test_cancelling_the_task_cancels_the_request(stalled, use):
    onyx, backend, endings = stalled

    async def main():
        task = asyncio.create_task(use(onyx))
        assert await asyncio.to_thread(backend.waiting.wait, 30)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert await asyncio.to_thread(backend.stopped.wait, 30)
        while not endings:
            await asyncio.sleep(0.01)

    asyncio.run(main())
    assert endings == ["cancelled"]


def test_leaving_the_loop_cancels_the_request(stalled):
    onyx, backend, _ = stalled

    async def main():
        async for _ in onyx.stream_async("Hi"):
            break
        assert await asyncio.to_thread(backend.stopped.wait, 30)

    asyncio.run(main())


def test_unsaved_text_is_completed_but_not_that_of_a_hidden_file(scratch):
    scratch.installed, scratch.backend = ["onyx-fim"], ScriptedBackend("a + b", name="starcoder")
    onyx = scratch.open()
    assert onyx.suggest("new.py", "def add(a, b):\n    return ", "\n") == "a + b"
    with pytest.raises(Refused, match="hidden"):
        onyx.suggest(".env", "KEY=")


def test_completion_without_its_plugin_says_what_to_install(scratch):
    with pytest.raises(OnyxError, match="onyx plugins install"):
        scratch.open().suggest("new.py", "x = ")


@pytest.mark.parametrize(
    ("installed", "advice"),
    [(["onyx-airgpa"], "Did you mean onyx-airgap"), (["zzz"], "lists them"), ("chat", "a list")],
)
def test_a_misspelt_plugin_is_an_error(scratch, installed, advice):
    with pytest.raises(OnyxError, match=advice):
        Onyx(scratch.root, installed=installed)


def test_with_no_host_warnings_go_to_logging_and_to_no_file(scratch, caplog):
    with Onyx(scratch.root, installed=[]) as onyx:
        onyx.scoped(onyx.host.notify)("Mind \x1b[2J this")
    assert caplog.record_tuples == [("onyx", 30, "Mind ␛[2J this")]
    assert not (scratch.home / "onyx.log").exists()
