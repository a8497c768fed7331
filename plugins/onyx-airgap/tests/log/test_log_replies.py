import json

import pytest

from onyx_kernel import Model, Prompt, RawPrompt, Refused


def kinds(scratch):
    return [entry["kind"] for entry in json.loads(scratch.run("log", "show", "--json").stdout)]


def test_each_request_that_was_sent_has_one_line(scratch):
    scratch.installed = ["onyx-airgap"]
    onyx = scratch.open()
    onyx.generate("Hello").read()
    for role in ("completion", "nextEdit"):
        onyx.complete(RawPrompt(("a = ",), onyx.new_turn(), role=role)).read()
    assert kinds(scratch) == ["chat", "fim", "next_edit_pred"]


def test_a_request_that_was_never_sent_has_none(scratch):
    scratch.installed, scratch.backend.replies = ["onyx-airgap"], [Refused("Blocked.")]
    onyx = scratch.open()
    onyx.generate(Prompt("Hello", onyx.new_turn())).close()
    with pytest.raises(Refused):
        onyx.generate("Hello").read()
    assert kinds(scratch) == []


@pytest.mark.parametrize(("remote", "counts"), [(False, [3, 3]), (True, [None] * 6)])
def test_drafts_and_prefills_are_summed_unless_they_leave_the_machine(scratch, remote, counts):
    scratch.installed, scratch.backend.model = ["onyx-airgap"], Model("m", 512, remote=remote)
    with scratch.open() as onyx:
        for options in [{"is_draft": True}, {"max_tokens": 0}] * 3:
            onyx.complete(RawPrompt(("a = ",), onyx.new_turn(), **options)).read()
    lines = json.loads(scratch.run("log", "show", "--json").stdout)
    assert [line.get("count") for line in lines] == counts
    assert {line["name"] for line in lines} == {"draft", "warming"}
