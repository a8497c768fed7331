import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from onyx_agent._worktrees.layout import exclude_from_git
from onyx_kernel import OnyxError

HOLDER = """
import sys
from onyx_agent._worktrees.worktrees import Worktrees
from onyx_kernel import Onyx

worktrees = Onyx(sys.argv[1], home=sys.argv[2], installed=["onyx-agent"]).get(Worktrees)
with worktrees.using(worktrees.find(None)):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_worktree_is_the_last_commit_on_a_branch_of_its_own(scratch, sh, create):
    sh("echo unsaved >> c.txt")
    worktree = create()
    assert sh("cat c.txt; git branch --show-current", worktree.path) == f"c\n{worktree.branch}"
    assert "without your other edits" in scratch.host.notices[0]
    assert sh("git status --porcelain") == " M c.txt"
    listed = json.loads(scratch.run("worktree", "list", "--json").stdout)
    assert listed == [
        {"id": worktree.id, "path": str(worktree.path), "branch": worktree.branch, "in_use": False}
    ]


def test_the_checkout_sees_nothing_of_its_worktrees(onyx, worktree):
    assert not [name for name in onyx.workspace.files() if worktree.id in name]
    assert not onyx.workspace.is_visible(worktree.path / "a.txt")
    assert onyx.workspace.at(worktree.path).read("c.txt") == "c\n"


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("", "not in a git repository"),
        ("git init -q", "Commit first"),
        ("git init -q; git commit -qm S --allow-empty; ln -s .. .onyx-agents", "is a link"),
        (
            "git init -q; mkdir .onyx-agents; : >.onyx-agents/x; git add .; git commit -qm S",
            "track",
        ),
        ("git init -q; git commit -qm S --allow-empty; git branch onyx-agents", "onyx-agents"),
    ],
)
def test_where_none_can_be_made_the_reason_is_given(onyx, worktrees, sh, setup, reason):
    sh(setup)
    with pytest.raises(OnyxError, match=reason):
        worktrees.create(onyx.new_turn())
    assert worktrees.list() == []


def test_a_missing_git_is_named(create, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OnyxError, match="Could not start git"):
        create()


def test_runs_can_start_at_once(sh, create, worktrees):
    with ThreadPoolExecutor() as pool:
        made = set(pool.map(lambda _: create(), range(3)))
    assert set(worktrees.list()) == made
    assert len(sh("git worktree list").splitlines()) == 4
    assert sh("cat .git/info/exclude") == ".onyx-agents/"


def test_an_id_is_needed_only_among_several(scratch, create, worktrees):
    assert "no worktrees" in scratch.run("worktree", "discard").stderr
    first, second = create(), create()
    for typed in ([], [""], ["../.."]):
        result = scratch.run("worktree", "discard", *typed)
        assert (result.exit_code, first.id in result.stderr) == (1, True)
    assert scratch.run("worktree", "discard", first.id[:6].upper()).exit_code == 0
    assert worktrees.list() == [second]
    assert scratch.run("worktree", "discard").exit_code == 0
    assert not second.path.parent.exists()


def test_a_running_or_crashed_sessions_worktree_is_listed_and_never_deleted_unasked(
    scratch, worktrees, worktree
):
    command = [sys.executable, "-c", HOLDER, scratch.root, scratch.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        assert "(in use)" in scratch.run("worktree", "list").stdout
        assert json.loads(scratch.run("worktree", "list", "--json").stdout)[0]["in_use"]
        for action in ("apply", "discard"):
            assert "is in use" in scratch.run("worktree", action).stderr
        worktrees.offer_leftovers(scratch.host)
        assert scratch.host.questions == []
        run.kill()
    scratch.host.answers = ["Keep"]
    worktrees.offer_leftovers(scratch.host)
    worktrees.offer_leftovers(scratch.host)
    assert worktree.id in scratch.host.notices[-1]
    assert worktree.path.exists()
    scratch.host.answers = ["Discard all"]
    worktrees.offer_leftovers(scratch.host)
    assert not worktree.path.exists()


def test_a_folder_that_git_does_not_know_is_moved_aside(scratch, sh, create, worktrees):
    scratch.write({".onyx-agents/old/work.txt": "precious"})
    sh("git worktree add -q .onyx-agents/by-hand")
    worktrees.discard(create())
    assert sh("cat .onyx-agents/.aside-old-*/work.txt") == "precious"
    assert "Git does not know" in scratch.host.notices[0]
    assert (scratch.root / ".onyx-agents/by-hand/a.txt").exists()


def test_discard_follows_no_link_and_believes_no_pointer(sh, worktrees, worktree, agent):
    sh("git pack-refs --all; git branch loose; mkdir mine; echo 1 > mine/x")
    refs = worktree.branch_folders[0]
    refs.mkdir(parents=True, exist_ok=True)
    os.symlink("../..", refs / "up")
    (refs / "alias").write_text("ref: refs/heads/main\n")
    (worktree.git_folder / "gitdir").write_text(f"{worktree.checkout}/mine/.git\n")
    agent("ln -s ../../mine link; rm .git")
    worktrees.discard(worktree)
    assert sh("git for-each-ref --format='%(refname:short)'; cat mine/x") == "loose\nmain\n1"


def test_after_a_run_the_users_own_git_is_safe_in_the_worktree(
    sh, worktrees, worktree, agent, tool
):
    sh("git config extensions.worktreeConfig true")
    with worktrees.using(worktree):
        agent(f"git config --worktree core.fsmonitor {tool}; ln -sf ../../c.txt .git")
        (worktree.git_folder / "commondir").write_text("/elsewhere\n")
    assert agent("git status --porcelain; git branch --show-current") == worktree.branch
    assert sh("cat c.txt") == "c"
    assert not tool.with_suffix(".ran").exists()


def test_a_pattern_is_excluded_once_after_the_users_own(scratch, onyx, sh):
    exclude_from_git(onyx, "x")
    assert not (scratch.root / ".git").exists()
    sh("git init -q --template=; mkdir .git/info; printf 'a\\r\\nb' > .git/info/exclude")
    for pattern in ("a", "x", "x"):
        exclude_from_git(onyx, pattern)
    assert (scratch.root / ".git/info/exclude").read_bytes() == b"a\r\nb\nx\n"
