import os

import pytest

from onyx_agent._worktrees.merge_back import apply
from onyx_agent._worktrees.worktrees import Worktrees
from onyx_chat import PendingChanges
from onyx_kernel import Onyx, Verdict, hookimpl

NESTED = "git init -q lib; cd lib; echo x > x; git add x; git commit -qm Lib; cd .."


@pytest.fixture
def applied(scratch, sh):
    """Applies, and gives the checkout's status."""

    def run(*arguments):
        result = scratch.run("worktree", "apply", *arguments)
        assert result.exit_code == 0, result.stderr
        run.said = result.stderr
        return sh("git status --porcelain -z -uall").split("\0")[:-1]

    return run


@pytest.fixture
def refused(scratch, sh):
    """Applies, sees that it fails with every file and the index as they were, and gives why."""

    def state():
        paths = (p for p in scratch.root.rglob("*") if ".git" not in p.parts and p.is_file())
        return {p: p.read_bytes() for p in paths}, sh("git ls-files --stage; git branch")

    def run():
        before = state()
        result = scratch.run("worktree", "apply")
        assert (result.exit_code, result.stdout) == (1, "")
        assert state() == before
        return result.stderr

    return run


def test_work_reaches_the_checkout_only_on_apply_and_commits_come_with_untracked_files(
    project, sh, agent, applied
):
    head = sh("git rev-parse HEAD")
    agent("echo 21 >> a.txt; git commit -qam More; echo new > new.txt; echo d >> c.txt")
    assert sh("git status --porcelain") == ""
    assert applied() == ["M  a.txt", "M  c.txt", "A  new.txt"]
    assert sh("git rev-parse HEAD") == head
    assert sh("git for-each-ref --format='%(refname)'") == "refs/heads/main"
    assert len(sh("git worktree list").splitlines()) == 1
    assert not (project / ".onyx-agents").exists()


def test_renames_deletions_modes_links_binaries_and_odd_names_are_carried(
    project, worktree, agent, applied
):
    odd = ["-rf", ":(glob)*", "line\nbreak", "naïve file.txt", os.fsdecode(b"\xe9")]
    for name in odd:
        (worktree.path / name).write_bytes(b"\0\xff\r\n")
    agent("mv b.txt moved.txt; rm c.txt; chmod +x a.txt; ln -s /nowhere link")
    expected = ["M  a.txt", "D  c.txt", "A  link", "R  moved.txt", "b.txt"]
    assert set(applied()) == {*expected, *(f"A  {name}" for name in odd)}
    assert {(project / name).read_bytes() for name in odd} == {b"\0\xff\r\n"}
    assert os.access(project / "a.txt", os.X_OK)
    assert os.readlink(project / "link") == "/nowhere"


def test_a_file_and_a_folder_can_change_places(project, sh, create, applied):
    sh("mkdir d e; echo 1 > d/x; echo 2 > e/x; git add .; git commit -qm Folders")
    sh("rm -r c.txt d e; mkdir c.txt; echo 3 > c.txt/x; echo 4 > d; ln -s c.txt e", create().path)
    applied()
    assert sh("cat c.txt/x d e/x; git diff") == "3\n4\n3"


def test_the_users_other_edits_stay_as_they_were(sh, agent, applied):
    sh("echo staged >> b.txt; git add b.txt; echo unstaged >> b.txt; rm c.txt; echo 1 > mine")
    sh("echo 2 > intended; git add -N intended")
    agent("echo 21 >> a.txt")
    assert applied() == ["M  a.txt", "MM b.txt", " D c.txt", " A intended", "?? mine"]


@pytest.mark.parametrize("then", ["git add .", "git commit -qam On", "git commit -qa --amend -m S"])
def test_the_users_later_work_on_the_same_file_is_merged(sh, agent, applied, then):
    sh(f"seq 0 20 > a.txt; {then}")
    agent("echo 21 >> a.txt")
    assert applied() == ["M  a.txt"]
    assert sh("cat a.txt") == sh("seq 0 21")


def test_a_file_that_was_only_touched_is_no_obstacle(sh, agent, applied):
    sh("touch -t 200001010000 a.txt")
    agent("echo 21 >> a.txt")
    assert applied() == ["M  a.txt"]


@pytest.mark.parametrize(
    ("user", "work", "reason"),
    [
        (
            "echo mine >> a.txt; git commit -qam Mine",
            "",
            "conflicts with your own changes to a.txt",
        ),
        ("git rm -q a.txt", "", "conflicts with your own changes to a.txt"),
        ("seq 0 20 > a.txt", "", "unstaged changes to a.txt"),
        ("git update-index --assume-unchanged a.txt; seq 3 > a.txt", "", "a.txt"),
        ("echo mine > new", "echo 1 > new", "overwritten: new"),
        ("echo mine > x.log", "echo 1 > x.log; : > .gitignore", "overwritten: x.log"),
        ("mkdir d; echo mine > d/x.log", "echo 1 > d", "overwritten: d/x.log"),
        ("ln -s .. d", "mkdir d; echo 1 > d/x", "overwritten: d"),
        ("git switch -qc other", "", "made from main, and your checkout is now on other"),
        ("git switch -q --detach", "", "now on a detached HEAD"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "", "middle of a merge"),
        (": > .git/index.lock", "", "index.lock"),
        ("", f"{NESTED}; git add lib; git commit -qm Lib", "nested repository: lib"),
        ("", "mkdir .onyx-agents; : > .onyx-agents/x; git add -f .; git commit -qm X", "among"),
        ("git config filter.x.clean cat; echo 'a.* filter=x' > .gitattributes", "", "filter"),
    ],
)
def test_when_it_cannot_it_says_why_and_changes_nothing(sh, agent, refused, user, work, reason):
    sh(user)
    agent(f"echo 21 >> a.txt; echo fine > 0-fine.txt; {work}")
    assert reason in refused()


def test_a_folder_that_cannot_be_written_stops_it_before_the_first_file(
    project, agent, refused, monkeypatch
):
    agent("echo 21 >> a.txt; mkdir z; echo 1 > z/x")
    (project / "z").mkdir()
    # Root, which CI may be, can write anywhere.
    monkeypatch.setattr(os, "access", lambda path, mode, **_: path != project / "z")
    assert "folder of z/x" in refused()


def test_here_applies_to_another_branch(sh, agent, applied):
    sh("git branch -m renamed")
    agent("echo 21 >> a.txt")
    assert applied("--here") == ["M  a.txt"]


def test_a_detached_head_works(sh, create, applied):
    sh("git switch -q --detach")
    sh("echo 21 >> a.txt", create().path)
    assert applied() == ["M  a.txt"]


def test_a_linked_worktree_is_a_checkout_like_any_other(scratch, project, sh):
    linked = project.parent / "linked"
    sh("git worktree add -q ../linked")
    with Onyx(linked, home=scratch.home, installed=scratch.installed) as onyx:
        worktree = onyx.get(Worktrees).create(onyx.new_turn())
    sh("echo 21 >> a.txt; git commit -qam More", worktree.path)
    assert sh("git status --porcelain", linked) == ""
    assert scratch.run("-C", str(linked), "worktree", "apply").exit_code == 0
    assert sh("git status --porcelain", linked) == "M  a.txt"
    assert sh("git status --porcelain") == ""


def test_a_sparse_checkout_loses_no_file(sh, create, applied):
    sh("mkdir far; echo 1 > far/x; git add .; git commit -qm Far; git sparse-checkout set near")
    sh("cat far/x; echo 21 >> a.txt", create().path)
    assert applied() == ["M  a.txt"]


@pytest.mark.parametrize(
    ("work", "left"),
    [
        ("echo 1 > run.log", "run.log (ignored by git)"),
        (NESTED, "lib/ (a repository of its own)"),
        ("git init -q empty", "empty/ (a repository of its own)"),
        ("rm .git; git init -q", ".git/ (a repository of its own)"),
        ("git commit -qm X --allow-empty; git switch -q --detach HEAD~", "the commits on"),
    ],
)
def test_what_git_cannot_carry_keeps_the_worktree_on_disk(worktree, agent, applied, work, left):
    agent(f"{work}; echo 21 >> a.txt")
    assert applied() == ["M  a.txt"]
    assert left in applied.said
    assert worktree.path.exists()


def test_the_user_can_let_the_rest_go(scratch, onyx, worktree, agent):
    agent("echo 1 > run.log")
    scratch.host.answers = [True]
    apply(onyx, worktree, scratch.host)
    assert not worktree.path.exists()


def test_caches_do_not_keep_a_worktree(worktree, agent, applied):
    agent("mkdir -p p/__pycache__ .cache; : > p/__pycache__/a.pyc; echo '*.pyc' >> .gitignore")
    agent("echo '*' > .cache/.gitignore; : > .cache/CACHEDIR.TAG; chmod a-w .cache")
    assert applied() == ["M  .gitignore"]
    assert not worktree.path.exists()


def test_a_second_apply_carries_only_newer_work(sh, agent, applied):
    agent("echo 1 > run.log; echo 21 >> a.txt")
    applied()
    sh("seq 20 > a.txt; echo mine >> a.txt; git commit -qam Reworked")
    agent("echo d >> c.txt")
    assert applied() == ["M  c.txt"]


def test_commits_survive_the_loss_of_the_folder(sh, agent, applied):
    agent("echo 21 >> a.txt; git commit -qam More")
    sh("rm -rf .onyx-agents; git worktree prune")
    assert applied() == ["M  a.txt"]


def test_changes_that_wait_for_keep_go_on_waiting(scratch, onyx, sh, worktree, agent, applied):
    agent("echo d >> c.txt")
    waiting = onyx.get(PendingChanges).at(onyx.workspace.at(worktree.path))
    waiting.stage("c.txt", "c\nd\ne\n", base="c\nd\n")
    assert "+e" in scratch.run("worktree", "diff").stdout
    assert applied() == ["M  c.txt"]
    assert "waiting for your review: c.txt" in applied.said
    scratch.run("changes", "keep")
    assert sh("cat c.txt") == "c\nd\ne"


def test_a_waiting_change_that_cannot_move_keeps_the_worktree(onyx, worktree, applied):
    onyx.get(PendingChanges).at(onyx.workspace).stage("c.txt", "mine\n", base="c\n")
    waiting = onyx.get(PendingChanges).at(onyx.workspace.at(worktree.path))
    waiting.stage("c.txt", "theirs\n", base="c\n")
    applied()
    assert [change.new for change in waiting.list()] == ["theirs\n"]
    assert worktree.path.exists()


def test_two_runs_apply_one_after_the_other(sh, create, applied):
    first, second = create(), create()
    sh("seq 0 20 > a.txt", first.path)
    sh("seq 21 > a.txt", second.path)
    applied(second.id)
    assert applied() == ["M  a.txt"]
    assert sh("cat a.txt") == sh("seq 0 21")


@pytest.mark.parametrize("command", ["apply", "discard"])
def test_no_licence_stands_between_users_and_their_work(scratch, worktree, command):
    class Unlicensed:
        @hookimpl
        def allows_feature(self):
            return Verdict.deny("Not licensed.")

    assert scratch.run("worktree", command, plugins=[Unlicensed()]).exit_code == 0
    assert not worktree.path.exists()


def test_deleting_the_folder_of_an_applied_worktree_does_not_undo_its_work(
    scratch, sh, agent, worktree
):
    agent("echo new > new.txt; echo keeps the worktree > run.log")
    assert scratch.run("worktree", "apply").exit_code == 0
    sh(f"rm -r .onyx-agents/{worktree.id}")
    assert "has gone" in scratch.run("worktree", "apply").stderr
    assert sh("cat new.txt") == "new"


def test_the_agents_commit_messages_start_the_users_commit(sh, agent, applied):
    agent("echo 21 >> a.txt; git commit -qam 'Count on' -m 'It stopped at 20.'; : > run.log")
    applied()
    sh("git commit -qm Mine --allow-empty --only")
    agent("git merge -q main; echo d >> c.txt; git commit -qam 'Add größe'")
    agent("echo e >> c.txt; git commit -qam 'Add e'")
    applied()
    assert "  Add größe\n  Add e" in applied.said
    sh("git commit -q --no-edit")
    assert sh("git log -1 --format=%B") == "Add größe\n\nAdd e"


def test_the_messages_of_two_applies_are_joined(sh, create, applied):
    first, second = create(), create()
    sh("echo 21 >> a.txt; git commit -qam 'Count on' -m 'It stopped at 20.'", first.path)
    sh("echo d >> c.txt; git commit -qam 'Add d'", second.path)
    applied(first.id)
    applied()
    sh("git commit -q --no-edit")
    assert sh("git log -1 --format=%B") == "Count on\n\nIt stopped at 20.\n\nAdd d"


def test_a_sha256_repository_works(scratch, sh, onyx, worktrees, applied):
    sh("git init -q --object-format=sha256; echo 1 > a; git add a; git commit -qm Start")
    sh("echo 2 > a; git commit -qam More", worktrees.create(onyx.new_turn()).path)
    assert applied() == ["M  a"]
