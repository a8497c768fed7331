"""The start of the prompt is prefilled while the user types."""

import threading

import pytest
from attrs import evolve

from onyx_chat import Chat
from onyx_kernel import Finish, hookimpl
from onyx_kernel.testing import ScriptedBackend


class Engine(ScriptedBackend):
    def __init__(self):
        super().__init__()
        self.prefilled, self.warnings = [], []
        self.began, self.is_slow = threading.Event(), False

    @hookimpl
    def register_backends(self):
        def load(turn):
            while self.warnings:
                turn.host.notify(self.warnings.pop())
            return self

        return [evolve(offer, open=load, prefills=True) for offer in super().register_backends()]

    def stream(self, request):
        if request.prompt.sampling.max_tokens != 0:
            yield from super().stream(request)
            return
        self.prefilled.append(request)
        with request.prompt.turn.cancellation.interrupting((stopped := threading.Event()).set):
            self.began.set()
            if self.is_slow:
                stopped.wait()
        yield Finish("length")


def settle():
    while busy := [thread for thread in threading.enumerate() if thread.name == "prefill"]:
        busy[0].join()


@pytest.fixture
def engine(scratch):
    (scratch.root / "a.py").write_text("ANSWER = 42\n")
    (scratch.root / "AGENTS.md").write_text("Be brief.\n")
    scratch.backend = Engine()
    return scratch.backend


def test_the_question_begins_with_what_was_prefilled(scratch, engine):
    chat = Chat(scratch.open())
    for draft in ("", "What is in @a.p", "What is in @a.py ex"):
        chat.prefill(draft)
        settle()
    assert chat.conversation.turns() == []
    chat.ask("What is in @a.py exactly?")
    [empty, attached], [asked] = engine.prefilled, engine.requests
    assert "Be brief." in empty.messages[0].text
    assert empty.messages[0] == attached.messages[0] == asked.messages[0]
    assert "ANSWER = 42" in attached.question.text
    assert asked.question.text.startswith(attached.question.text)


def test_a_question_ends_the_prefill_and_gets_the_warnings_that_it_met(scratch, engine):
    engine.is_slow, engine.warnings = True, ["It does not fit."]
    chat = Chat(scratch.open())
    chat.prefill("Why ")
    assert engine.began.wait(30)
    assert scratch.host.notices == []
    chat.ask("Why not?")
    settle()
    assert scratch.host.notices.count("It does not fit.") == 1


@pytest.mark.parametrize("draft", ["/help ", "!ls ", "See @.env ", "See @missing.py "])
def test_a_command_or_a_mention_that_would_be_refused_prefills_no_file(scratch, engine, draft):
    (scratch.root / ".env").write_text("swordfish\n")
    Chat(scratch.open()).prefill(draft)
    settle()
    assert "swordfish" not in str([request.messages for request in engine.prefilled])
    assert scratch.host.notices == []


def test_nothing_is_prefilled_when_that_or_ai_is_off(scratch, engine):
    Chat(scratch.open(settings={"onyxcode.chat.prefill": False})).prefill("Why ")
    chat = Chat(scratch.open())
    scratch.run("ai", "off")
    chat.prefill("Why ")
    settle()
    assert engine.prefilled == []


def test_a_server_never_hears_of_a_draft(scratch):
    Chat(scratch.open()).prefill("Why ")
    settle()
    assert scratch.backend.requests == []


def test_a_plugins_mention_is_resolved_only_once_the_question_is_sent(scratch, engine):
    fetched = []
    engine.resolve_mention = hookimpl(optionalhook=True)(lambda name: fetched.append(name))
    chat = Chat(scratch.open())
    chat.prefill("Does @a.py fix @issue:12 or ")
    settle()
    assert "ANSWER = 42" in engine.prefilled[0].question.text
    assert fetched == []
    chat.ask("Does @a.py fix @issue:12 or not?")
    assert fetched == ["issue:12"]
