import pytest

from onyx_chat._git.pr_description import missing_sections

DESCRIPTION = "## Summary\nAdds tax.\n\n## Test Plan\n```sh\npytest\n```"


@pytest.fixture
def branch(scratch, git, commit):
    commit({"a.py": "a\n"})
    git("branch", "topic")
    commit({"later.py": "only on main\n"})
    git("checkout", "topic")
    commit({"tax.py": "rate = 1\n", ".env": "secret\n"}, "Add tax")
    scratch.backend.replies = [f"```markdown\n{DESCRIPTION}\n```"]


@pytest.mark.usefixtures("branch")
def test_it_describes_only_what_the_branch_adds(scratch):
    assert scratch.run("pr-description").stdout == DESCRIPTION + "\n"
    prompt = scratch.backend.last_prompt
    assert all(part in prompt for part in ("+rate = 1", "Add tax"))
    assert not any(part in prompt for part in ("only on main", "secret", ".env"))


@pytest.mark.usefixtures("branch")
@pytest.mark.parametrize(
    ("ref", "command"),
    [
        ("heads/master", "pr-description"),
        ("remotes/origin/HEAD", "pr-description"),
        ("remotes/origin/dev", "pr-description --base dev"),
        ("heads/dev", "-s onyxcode.git.prBaseBranch=dev pr-description"),
    ],
)
def test_the_base_is_found(scratch, git, ref, command):
    git("update-ref", f"refs/{ref}", "main")
    git("branch", "-D", "main")
    assert scratch.run(*command.split()).exit_code == 0


@pytest.mark.usefixtures("branch")
@pytest.mark.parametrize("base", ["nowhere", "--output=made.txt", "--all", "main..topic", "^main"])
def test_a_base_that_is_no_branch_stays_text(scratch, base):
    result = scratch.run("pr-description", f"--base={base}")
    assert result.exit_code == 1
    assert f"There is no branch {base}." in result.stderr
    assert not list(scratch.root.glob("made*"))


@pytest.mark.usefixtures("branch")
def test_a_draft_without_its_sections_is_refused(scratch):
    scratch.backend.replies = ["## Summary\nAdds tax."]
    result = scratch.run("pr-description")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no Test Plan" in result.stderr
    assert "try a stronger model" in result.stderr


@pytest.mark.usefixtures("branch")
def test_an_outer_fence_that_is_never_closed_loses_nothing(scratch):
    scratch.backend.replies = [f"```\n{DESCRIPTION}\nThen look."]
    assert scratch.run("pr-description").stdout == f"{DESCRIPTION}\nThen look.\n"


def test_with_nothing_to_describe_the_model_is_not_asked(scratch, commit):
    assert "no commits yet" in scratch.run("pr-description").stderr
    commit({"a.py": "a\n"})
    assert "adds nothing to main" in scratch.run("pr-description").stderr
    assert not scratch.backend.requests


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("**Summary:** A.\n\n**Test plan**\n- B", []),
        ("Summary: A.\nTEST PLAN: B", []),
        ("# Summary\n\n# Test Plan\nB", ["Summary"]),
        ("A summary and a test plan would be nice.", ["Summary", "Test Plan"]),
    ],
)
def test_a_section_needs_a_heading_and_text(text, missing):
    assert missing_sections(text) == missing
