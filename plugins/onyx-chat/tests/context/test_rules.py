import pytest

from onyx_kernel import Prompt, Purpose


def rules(request):
    return [item.text for item in request.prompt.context if item.priority == 80]


def test_all_are_sent_in_order_in_the_system_message(scratch, sent):
    names = ["docs/ai.md", ".onyxrules", "ONYX.md", ".onyx/instructions.md", "AGENTS.md"]
    scratch.write({name: f"Rule of {name}" for name in [*names, ".cursorrules"]})
    request = sent(instructionsFile="docs/ai.md")
    assert rules(request) == [f"Rule of {name}" for name in names]
    assert "Rule of AGENTS.md" in request.messages[0].text


@pytest.mark.parametrize("name", [".cursorrules", "onyx.md", "Agents.MD", ".onyx/INSTRUCTIONS.md"])
def test_a_file_is_found_as_people_save_it(scratch, sent, name):
    scratch.write({name: "\ufeff\r\nOne.\r\nTwo.\r\n"})
    assert rules(sent()) == ["One.\nTwo."]


def test_gitignore_does_not_keep_rules_out_but_onyxnoai_does(scratch, sent):
    scratch.write({"ONYX.md": "Mine.", "AGENTS.md": "Hidden."})
    scratch.write({".gitignore": "ONYX.md", ".onyxnoai": "AGENTS.md"})
    assert rules(sent()) == ["Mine."]


def test_a_file_that_is_also_configured_is_sent_once(scratch, sent):
    scratch.write({"ONYX.md": "Once."})
    assert rules(sent(instructionsFile="./ONYX.md")) == ["Once."]


@pytest.mark.parametrize(("name", "cap"), [(".onyxrules", 16384), (".onyx/instructions.md", 4096)])
def test_a_long_file_is_cut_and_the_user_is_told_once(scratch, name, cap):
    scratch.write({name: "é" * cap})
    onyx = scratch.open()
    for _ in range(2):
        assert rules(onyx.preview(Prompt("Hi", onyx.new_turn())))[0].count("é") == cap // 2
    assert [name in notice for notice in scratch.host.notices] == [True]


@pytest.mark.parametrize("name", ["missing.md", ".env", "../outside.md", "binary.md"])
def test_a_file_that_cannot_be_sent_costs_only_itself(scratch, sent, name):
    scratch.write({".env": "KEY", "../outside.md": "Out.", "binary.md": b"\0", "ONYX.md": "Fine."})
    assert rules(sent(instructionsFile=name)) == ["Fine."]
    assert name in scratch.host.notices[0]


def test_templates_send_only_what_was_written_into_them(scratch, sent):
    scratch.write({".cursorrules": "From Cursor."})
    scratch.run("init")
    assert rules(sent()) == ["From Cursor."]
    scratch.write({".onyxrules": (scratch.root / ".onyxrules").read_text() + "No globals.\n"})
    assert rules(sent()) == ["# Style\n\n# Avoid\nNo globals."]


def test_a_draft_gets_no_project_context(scratch):
    scratch.write({"ONYX.md": "Rule."})
    onyx = scratch.open()
    assert not onyx.preview(Prompt("Hi", onyx.new_turn(), purpose=Purpose.DRAFT)).prompt.context
