"""Runs the Python in the docs. Each recipe is tested with the public kit alone."""

import os
import re
import sys
from functools import partialmethod
from pathlib import Path
from types import ModuleType

import pytest

from onyx_chat import Chat, Revision
from onyx_kernel import Effect, Onyx, Prompt, Tool, ToolCall
from onyx_kernel.testing import ScriptedBackend

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/*/README.md")]
HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]*)|^```([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page):
    """Each block of Python, after the heading that it stands under."""
    heading = ""
    for title, language, code in HEADING_OR_BLOCK.findall(page.read_text("utf-8")):
        heading = title or heading
        if language == "python":
            yield heading, code


def loaded(code):
    module = ModuleType("recipe")
    exec(code, vars(module))
    return module


RECIPES = [*blocks(ROOT / "docs/recipes.md")]
PROGRAMS = [
    pytest.param(code, id=f"{page.name}: {heading}")
    for page in sorted(PAGES)
    if page.name not in ("recipes.md", "tutorial.md")  # The tutorial has a test of its own.
    for heading, code in blocks(page)
]


def recipe(heading, number=0):
    return loaded([code for title, code in RECIPES if title == heading][number])


@pytest.fixture
def scratch(scratch, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    scratch.installed = ["onyx-chat"]
    return scratch


@pytest.mark.parametrize("code", PROGRAMS)
def test_a_program_prints_what_the_model_says(scratch, monkeypatch, capsys, code):
    scratch.write({"app.py": "x = 1\n"})
    backend = ScriptedBackend(*['{"name": "Ada", "age": 36}' if "schema" in code else "36"] * 2)
    chosen = {"installed": ["onyx-chat", "onyx-fim"], "plugins": {"scripted": backend}}
    monkeypatch.setattr(Onyx, "__init__", partialmethod(Onyx.__init__, **chosen))
    monkeypatch.chdir(scratch.root)
    loaded(code)
    assert set(capsys.readouterr().out.split()) == {"36"}


def test_every_recipe_has_a_test_here():
    tested = re.findall(r'recipe\("([^"]+)"(?:, (\d))?\)', Path(__file__).read_text("utf-8"))
    assert sorted(title for title, _ in set(tested)) == sorted(title for title, _ in RECIPES)


def test_the_formatter_passes_the_test_that_is_shown_with_it(scratch, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "my_plugin", recipe("A formatter"))
    recipe("A formatter", 1).test_edits_are_formatted(tmp_path / "own")


def test_the_formatter_refuses_generated_code_and_leaves_broken_code_alone(scratch):
    reply = "```python:vendor/a.py\nx=1\n```\n```python:b.py\nx=(\n```\n"
    applied = scratch.run("apply", stdin=reply, plugins=[recipe("A formatter")])
    assert "vendor/ is generated." in applied.stderr
    assert [(c.path, c.new) for c in Chat(scratch.open()).changes.list()] == [("b.py", "x=(\n")]


@pytest.mark.parametrize("others", [[], ["onyx-agent"]])
def test_the_tools_edit_waits_for_review(scratch, others):
    scratch.installed += others
    scratch.write({"CHANGELOG.md": "## Unreleased\n- Old\n"})
    scratch.backend.replies = [ToolCall("log_change", {"entry": "New"}), "Done."]
    scratch.host.answers = [True]
    chat = Chat(scratch.open(recipe("A tool that edits")))
    assert chat.send("Log it").changes == {"CHANGELOG.md": "modified"}
    chat.changes.keep()
    assert scratch.read("CHANGELOG.md") == "## Unreleased\n- New\n- Old\n"


def test_the_commands_edit_builds_on_a_staged_revision(scratch):
    scratch.write({"names.txt": "b\na\n"})
    onyx = scratch.open(recipe("A command that edits"))
    chat = Chat(onyx)
    revision = Revision.of_span(onyx, onyx.new_turn(), "names.txt", "b", "c")
    chat.changes.stage(revision.path, revision.new, base=revision.old)
    chat.send("/sort-lines names.txt")
    assert [change.new for change in chat.changes.list()] == ["a\nc\n"]


def test_the_slash_command_joins_its_own_chat_and_not_the_latest(scratch):
    scratch.backend.replies = ["Use a list.", "Use a set."]
    onyx = scratch.open(recipe("A slash command that joins the chat"))
    chat = Chat(onyx)
    chat.send("Which type?")
    Chat(onyx).send("Something else")
    chat.send("/critique It's about speed.")
    assert chat.conversation.transcript()[2].text.endswith("last answer? It's about speed.")
    assert "Use a list." in scratch.backend.last_prompt


def test_the_mention_is_completed_and_attached(scratch):
    chat = Chat(scratch.open(recipe("A mention")))
    assert chat.mentions("on") == ["oncall"]
    chat.send("Who is @oncall?")
    assert "Ada, until Friday." in scratch.backend.last_prompt


def test_the_changed_reply_is_shown_and_saved(scratch):
    scratch.backend.replies = ["See BUG-7.\n```text\nBUG-8\n```"]
    chat = Chat(scratch.open(recipe("Changing a reply")))
    chat.send("Why?")
    wanted = "See [BUG-7](https://tracker.example/BUG-7).\n```text\nBUG-8\n```"
    assert scratch.host.shown == [chat.conversation.transcript()[-1].text] == [wanted]


def test_the_reply_formats_are_parsed(scratch):
    scratch.backend.replies = ['<ponder>Hmm.</ponder><use look>{"path": "a.py"}</use>']
    onyx = scratch.open(recipe("A format for reasoning or tool calls"))
    look = Tool("look", "", lambda call, turn: "", effect=Effect.READ)
    done = onyx.generate(Prompt("Hi", onyx.new_turn(), tools=[look])).read()
    assert (done.reasoning, done.tool_calls) == ("Hmm.", (ToolCall("look", {"path": "a.py"}),))


def test_the_template_is_used_for_its_model(scratch):
    scratch.installed, scratch.backend = ["onyx-fim"], ScriptedBackend("1", name="Acme-Coder-7B")
    assert scratch.open(recipe("A completion template")).suggest("a.py", "x = ", "\ny = 2") == "1"
    assert re.search(r"<pre>.*<suf>.*y = 2.*<mid>", scratch.backend.last_raw_prompt, re.DOTALL)


def test_the_catalog_lists_the_entry(scratch):
    scratch.installed = ["onyx-models"]
    assert "acme-7b" in scratch.run("models", "browse", plugins=[recipe("A catalog entry")]).stdout


def test_the_suggester_suggests(scratch):
    onyx = scratch.open(recipe("A suggester"))
    assert onyx.suggest("a.py", "if __name__") == ' == "__main__":'
    assert onyx.suggest("a.py", "if x") == ""


def test_the_raw_prompt_is_sent_as_it_is(scratch):
    scratch.backend.replies = ["1\n\nmore"]
    assert scratch.run("fill", "x = ", ";", plugins=[recipe("A raw prompt")]).stdout == "1\n"
    assert scratch.backend.last_raw_prompt == "<|fim_prefix|>x = <|fim_suffix|>;<|fim_middle|>"


def test_the_search_finds_the_file(scratch):
    scratch.installed = ["onyx-rag"]
    scratch.write({"net.py": "RETRY_LIMIT = 3\n", "art.py": "COLOUR = 1\n"})
    found = scratch.run("where", "retry limit", plugins=[recipe("Searching the project")])
    assert found.stdout.startswith("net.py:1")


def test_the_service_keeps_its_total_between_runs(scratch):
    meter = recipe("A service with stored data")
    for _ in range(2):
        (onyx := scratch.open(meter)).ask("Hi")
    assert onyx.get(meter.Meter).file.read().tokens == 2
