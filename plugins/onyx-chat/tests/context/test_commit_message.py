import pytest

from onyx_chat._git.commit_message import typed
from onyx_kernel import Finish, Model, Purpose

MESSAGE = "fix(cart): handle an empty cart\n\nIt divided by zero."
SIGNED = f"{MESSAGE}\n\nDrafted with Onyx Code\n"


@pytest.fixture
def staged(scratch, git):
    scratch.write({"cart.py": "staged = 1\n", ".env": "secret\n"})
    git("add", ".")
    scratch.write({"cart.py": "unstaged = 1\n"})


@pytest.mark.usefixtures("staged")
def test_it_is_drafted_from_what_is_staged_and_visible_even_for_a_first_commit(scratch):
    scratch.run("commit-message")
    [request] = scratch.backend.requests
    assert request.prompt.purpose is Purpose.DRAFT
    assert "+staged" in request.question.text
    assert not any(word in scratch.backend.last_prompt for word in ("unstaged", "secret", ".env"))


@pytest.mark.usefixtures("staged")
@pytest.mark.parametrize(
    "reply",
    [
        MESSAGE,
        SIGNED,
        SIGNED.replace("\n", "\r\n"),
        f"<think>```\nfeat: draft\n```</think>\n{MESSAGE}",
        f"Here is the message:\n\n```text\n{MESSAGE}\n```\nHope it helps!",
        f"**Commit message:** {MESSAGE}",
        f"{MESSAGE}\n```diff\n+staged = 1\n```",
        '"Fix(cart): handle an empty cart"\nIt divided by zero.',
    ],
)
def test_stdout_is_the_message_alone_signed_once(scratch, reply):
    scratch.backend.replies = [reply]
    assert scratch.run("commit-message").stdout == SIGNED


@pytest.mark.usefixtures("staged")
def test_the_signature_can_be_turned_off(scratch):
    scratch.backend.replies = [SIGNED]
    result = scratch.run("-s", "onyxcode.git.appendSignature=false", "commit-message")
    assert result.stdout == MESSAGE + "\n"


@pytest.mark.usefixtures("staged")
@pytest.mark.parametrize(
    "command",
    [
        "commit-message --format freeform",
        "-s onyxcode.git.commitMessageFormat=freeform commit-message",
    ],
)
def test_freeform_has_no_type(scratch, command):
    scratch.backend.replies = ["Add a cart"]
    assert scratch.run(*command.split()).stdout.startswith("Add a cart\n")
    assert "type(scope)" not in scratch.backend.last_prompt


@pytest.mark.parametrize(
    ("subject", "path", "expected"),
    [
        ("Fixed a crash", "a.py", "fix: Fixed a crash"),
        ("Add tax", "a.py", "feat: Add tax"),
        ("Add steps", "README.md", "docs: Add steps"),
        ("Add cases", "tests/a.py", "test: Add cases"),
        ("add_tax(shop): add tax", "a.py", "feat(shop): add tax"),
        ("cart: fix totals", "a.py", "fix(cart): fix totals"),
        ("Bump it", "a.py", "chore: Bump it"),
        ("feat!: drop v1", "README.md", "feat!: drop v1"),
    ],
)
def test_a_missing_type_is_supplied(subject, path, expected):
    assert typed(subject, [path]) == expected


@pytest.mark.usefixtures("staged")
def test_a_light_model_is_shown_an_example(scratch):
    scratch.backend.model = Model("tiny-1.5b", 4096)
    scratch.run("commit-message")
    assert scratch.backend.requests[0].messages[2].text.startswith("fix(login): ")


@pytest.mark.parametrize("files", [{}, {".env": "secret"}])
def test_with_nothing_to_describe_the_model_is_not_asked(scratch, git, files):
    scratch.write(files)
    git("add", ".")
    result = scratch.run("commit-message")
    assert (result.exit_code, result.stdout, scratch.backend.requests) == (1, "", [])
    assert "git add" in result.stderr


def test_a_huge_diff_is_shared_out_before_the_window_would_cut_it(scratch, git):
    scratch.write({f"f{n:03}.py": "x = 1\n" * 500 for n in range(150)})
    git("add", ".")
    assert scratch.run("commit-message").stderr == ""
    assert "f149.py | +500 -0" in scratch.backend.last_prompt


@pytest.mark.usefixtures("staged")
def test_a_reply_that_never_gets_past_reasoning_is_a_failure(scratch):
    scratch.backend.replies = [["<think>Well", Finish("length")]]
    result = scratch.run("commit-message")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "stronger model" in result.stderr
