import asyncio
from types import SimpleNamespace

import pytest

from onyx_chat import AsyncChat, events
from onyx_kernel import Effect, Tool, ToolCall, hookimpl


@pytest.fixture
def ran():
    return []


@pytest.fixture
def onyx(scratch, ran):
    tool = Tool("deploy", "Deploys.", lambda call, turn: ran.append(1) or "", effect=Effect.EXECUTE)
    return scratch.open(SimpleNamespace(register_tools=hookimpl(lambda: [tool])))


def test_a_turn_streams_its_events_and_the_next_recalls_it(scratch, onyx):
    scratch.backend.replies = ["Felix it is."]

    async def main():
        chat = AsyncChat(onyx)
        heard = [event async for event in chat.stream("Name my cat")]
        return heard, await chat.send("Again?")

    heard, answer = asyncio.run(main())
    assert "".join(e.text for e in heard if isinstance(e, events.Text)) == "Felix it is."
    assert answer.text == "OK"
    assert "Felix it is." in scratch.backend.last_prompt


def test_sends_on_one_chat_take_turns(onyx):
    async def main():
        await asyncio.gather(chat.send("One"), chat.send("Two"))

    chat = AsyncChat(onyx)
    asyncio.run(main())
    assert sorted(question for _, question in chat.chat.conversation.turns()) == ["One", "Two"]


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_tool_runs_only_if_somebody_approves(scratch, onyx, ran, is_answered):
    async def yes(question):
        return isinstance(question, events.Approval)

    scratch.backend.replies = [ToolCall("deploy")]
    asyncio.run(AsyncChat(onyx, on_question=yes if is_answered else None).send("Deploy"))
    assert bool(ran) == is_answered


def test_cancelling_the_task_ends_a_turn_that_waits_for_approval(scratch, onyx, ran):
    scratch.backend.replies = [ToolCall("deploy"), "Still here"]

    async def main():
        asked = asyncio.Event()

        async def never(question):
            asked.set()
            await asyncio.Future()

        chat = AsyncChat(onyx, on_question=never)
        task = asyncio.create_task(chat.send("Deploy"))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        return task, await chat.send("Hello?")

    task, answer = asyncio.run(main())
    assert (task.cancelled(), ran, answer.text) == (True, [], "Still here")
