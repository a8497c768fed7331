import re

import pytest

from onyx_kernel import Context, Excerpt, Message, Prompt, Purpose
from onyx_kernel.testing import ScriptedBackend
from onyx_rag import _searcher

REFUNDS = {f"pay/p{n}.py": f"def refund_{n}(order):\n    return order.undo()\n" for n in range(20)}


def blocks(scratch):
    context = scratch.backend.requests[-1].prompt.context
    return [item for item in context if re.search(r", lines \d+-\d+$", item.source)]


@pytest.fixture
def ask(scratch):
    def run(question, settings=None, **options):
        onyx = scratch.open(settings=settings)
        onyx.generate(Prompt(question, onyx.new_turn(session="one"), **options)).read()
        return blocks(scratch)

    return run


def test_code_travels_with_the_question_and_is_listed(scratch, ask):
    text = (scratch.root / "shop/mail.py").read_text().rstrip()
    [block] = ask("How is an invoice sent?")
    assert (block.source, block.text, block.priority) == ("shop/mail.py, lines 1-2", text, 60)
    assert scratch.host.notices == ["Given to the model: shop/mail.py:1-2"]


@pytest.mark.parametrize(
    "question",
    [
        *["Hello!", "thanks", "Looks good, go ahead.", "Explain @shop/mail.py"],
        *["Which small country borders Spain?", "How do I sum the items of a list in Python?"],
    ],
)
def test_a_question_that_is_not_about_the_project_brings_nothing(ask, question):
    assert ask(question) == []


@pytest.mark.parametrize(
    ("question", "paths"),
    [
        ("Looks good, go ahead.", []),
        ("Does it return the price too?", []),
        ("Why is that?", []),
        ("Add type hints", []),
        ("What about a small basket?", []),
        ("Also show the total", []),
        ("Which address is the invoice delivered to?", []),
        ("Rename it to basket_total", []),
        ("Where is a client throttled?", ["shop/limits.js"]),
        ("Where is the function that sums the prices?", ["shop/basket.py"]),
        ("How does it differ from basketTotal?", ["shop/basket.py"]),
    ],
)
def test_a_follow_up_brings_nothing_and_a_new_subject_brings_its_code(ask, question, paths):
    said = "send_invoice delivers the invoice to an address."
    history = [Message("user", "How is an invoice sent?"), Message("assistant", said)]
    assert [block.excerpts[0].path for block in ask(question, history=history)][:1] == paths


@pytest.mark.parametrize(
    "question",
    [
        "What does @README.md say the shop is?",
        "Does @shop/basket.py:1-2 send an invoice?",
        "Does @basketTotal throttle a client?",
        "Is an invoice sent in @shop/?",
    ],
)
def test_a_question_about_a_mention_brings_no_more_and_builds_no_index(scratch, question):
    scratch.installed = ["onyx-rag", "onyx-chat"]
    assert "Given to the model" not in scratch.run("ask", question).stderr
    assert not list(scratch.home.rglob("*.sqlite"))


def test_an_open_file_stops_only_the_questions_that_are_about_it(ask):
    text = "Hello! This is a small shop."
    opened = Context("Open", text, priority=100, excerpts=(Excerpt.of("README.md", text),))
    assert ask("Does this send an invoice?", context=[opened]) == []
    assert ask("Does README.md mention invoices?", context=[opened]) == []
    assert len(ask("How is an invoice sent?", context=[opened])) == 1


def test_the_best_passage_is_whole_and_the_others_are_their_matching_lines(scratch, ask):
    filler = "".join(f"    step_{n} = prepare_everything({n})\n" for n in range(20))
    text = f"def run(order):\n{filler}    refund(order)\n{filler}"
    scratch.write({"a.py": text, "b.py": text + "    pass\n"})
    best, other = ask("refund an order")
    assert best.text == text.rstrip()
    first, last = other.excerpts[0].lines
    assert other.text == "\n".join(text.split("\n")[first - 1 : last])
    assert "refund(order)" in other.text
    assert len(other.text) < len(text) / 3


def test_only_a_users_turn_gets_code_and_only_if_it_is_wanted(ask):
    assert ask("invoice", purpose=Purpose.SUMMARY) == []
    assert ask("invoice", {"onyxcode.ai.rag.enabled": False}) == []


def test_a_file_that_is_already_attached_is_passed_over(ask):
    attached = Context("Attached", "all", excerpts=(Excerpt.of("shop/mail.py", "all"),))
    assert ask("invoice", context=[attached]) == []


def test_blocks_that_do_not_fit_are_named(scratch, ask):
    scratch.backend = ScriptedBackend(window=1024)
    scratch.write({name: text * 9 for name, text in REFUNDS.items()})
    assert len(ask("refund an order")) == 3
    assert "No room for: pay/" in scratch.host.notices[0]


def test_a_question_does_not_wait_for_a_long_first_index(scratch, ask, monkeypatch):
    monkeypatch.setattr(_searcher, "_SECONDS_TO_WAIT_IN_CHAT", 0)
    assert [block.source for block in ask("a small shop")] == ["README.md, lines 1-1"]
    assert "Only part of the project" in scratch.host.notices[0]


def test_a_turn_has_five_blocks_and_workspace_fifteen_in_the_same_chat(scratch):
    scratch.installed = ["onyx-rag", "onyx-chat"]
    scratch.write(REFUNDS)
    scratch.run("chat", stdin="Who can refund?\n/workspace What's a refund?\n")
    first, second = (request.prompt for request in scratch.backend.requests)
    assert sum(", lines" in item.source for item in first.context) == 5
    assert (second.question, len(second.history)) == ("What's a refund?", 2)
    assert len(blocks(scratch)) == 15
    assert scratch.run("workspace", "any", "refund").stdout == "OK\n"
    assert len(blocks(scratch)) == 15


def test_workspace_names_the_plugin_that_it_needs(scratch):
    assert "onyx-chat" in scratch.run("workspace", "invoice").stderr
