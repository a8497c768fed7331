import pytest

from onyx_agent._worktrees.access import git_writable_paths
from onyx_kernel import Confinement, Launch

GIT = "git -c user.name=test -c user.email=test@example.invalid"


@pytest.fixture
def confined(scratch, program, worktree):
    program("bwrap")
    scratch.installed = [*scratch.installed, "onyx-sandbox"]
    onyx = scratch.open()

    def run(command):
        limits = Confinement(writable=(worktree.path, *git_writable_paths(worktree.path)))
        launch = Launch(["sh", "-c", command], "shell", cwd=worktree.path)
        with onyx.spawn(launch, confine=limits) as child:
            return child.communicate()[0].decode()

    return run


def test_a_confined_shell_can_commit_even_after_git_has_tidied_up(scratch, sh, confined):
    sh("git gc -q")
    assert confined(f"echo 1 > new && git add . && {GIT} commit -qm New && echo ok") == "ok\n"
    assert scratch.run("worktree", "apply").stdout == "added     new\n"


def test_a_confined_shell_can_harm_no_setting_hook_branch_or_history(sh, create, confined):
    other = create()
    sh("mkdir .git/hooks")
    look = "cat c.txt .git/config; ls .git/hooks .git/objects/info; git for-each-ref; git log -p"
    before = sh(look)
    attempts = [
        "git config core.pager x",
        "echo x > ../../c.txt",
        "echo x > ../../.git/hooks/pre-commit",
        "echo x > ../../.git/objects/info/alternates",
        f"echo x > ../{other.id}/c.txt",
        "git branch mine",
        f"echo d >> c.txt; {GIT} stash -q",
        f"git update-ref -d refs/heads/{other.branch}",
        f"git update-ref refs/heads/main $({GIT} commit-tree -m X HEAD^{{tree}})",
        "rm -rf ../../.git/objects/*",
    ]
    assert confined("".join(f"({a}) && echo '{a}'; " for a in attempts) + "echo end") == "end\n"
    assert sh(look) == before


def test_the_checkout_gets_nothing(project):
    assert git_writable_paths(project) == ()
