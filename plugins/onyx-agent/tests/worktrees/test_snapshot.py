"""The agent can write its worktree and that one's git folder. Onyx's own git believes neither."""

import pytest

FILTER = "echo '* filter=x merge=x diff=x' > .gitattributes"
SETTINGS = "for key in filter.x.clean filter.x.smudge merge.x.driver diff.x.textconv core.fsmonitor"
OWN = 'own="$(git rev-parse --absolute-git-dir)"'


def configured(tool, options=""):
    return f"{SETTINGS}; do git config {options} $key {tool}; done"


@pytest.mark.parametrize(
    "work",
    [
        "git clone -q . ../../../other; {other}; echo 'gitdir: ../../../other/.git' > .git",
        f"{OWN}; git clone -q . ../../../other; {{other}};"
        ' echo "$PWD/../../../other/.git" > "$own/commondir"',
        "git config extensions.worktreeConfig true; {own}",
        "{shared}",
    ],
    ids=[".git", "commondir", "config.worktree", ".gitattributes"],
)
def test_no_program_that_the_agent_chose_is_run(scratch, sh, agent, tool, work):
    sh("seq 0 20 > a.txt; git commit -qam On")
    settings = {
        "other": configured(tool, "-f ../../../other/.git/config"),
        "own": configured(tool, "--worktree"),
        "shared": configured(tool),
    }
    agent(f"echo 21 >> a.txt; {FILTER}; {work.format(**settings)}")
    assert "+21" in scratch.run("worktree", "diff").stdout
    assert scratch.run("worktree", "apply").exit_code == 0
    assert sh("cat a.txt") == sh("seq 0 21")
    assert not tool.with_suffix(".ran").exists()


def test_git_is_not_run_inside_a_submodule(scratch, sh, create, tool):
    sh("mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib")
    sh("git commit -qm Submodule")
    worktree = create()
    sh("git clone -q ../.. lib; cd lib; git checkout -q HEAD~; echo d > c.txt", worktree.path)
    sh(f"{FILTER}; {configured(tool)}", worktree.path / "lib")
    assert "lib (a submodule)" in scratch.run("worktree", "apply").stderr
    assert not tool.with_suffix(".ran").exists()
    assert (worktree.path / "lib/c.txt").read_text() == "d\n"
    sh("git status || :", worktree.path)
    assert tool.with_suffix(".ran").exists()


def test_no_hook_or_merge_driver_of_the_checkout_runs(scratch, sh, create, tool):
    sh(f"echo '* merge=x' > .gitattributes; git config merge.x.driver {tool}")
    sh("mkdir .git/hooks")
    worktree = create()
    sh("seq 0 20 > a.txt; git add a.txt")
    sh("echo 21 >> a.txt", worktree.path)
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        sh(f"cp {tool} .git/hooks/{hook}")
    assert "conflicts" in scratch.run("worktree", "apply").stderr
    create()
    assert not tool.with_suffix(".ran").exists()


def test_the_diff_shows_all_work_and_leaves_the_worktree_alone(scratch, agent):
    agent(
        "echo 21 >> a.txt; git commit -qam More; echo fresh > new; echo '* -diff' >.gitattributes"
    )
    before = agent("git status --porcelain")
    assert {"+21", "+fresh"} <= set(scratch.run("worktree", "diff").stdout.splitlines())
    assert agent("git status --porcelain") == before


@pytest.mark.parametrize("command", ["diff", "apply"])
def test_protected_and_hidden_files_are_pointed_out_and_no_secret_is_shown(
    scratch, sh, create, command
):
    sh("echo b.txt > .onyxnoai; git add .; git commit -qm Hide")
    work = ": > .onyxnoai; echo KEY=swordfish > .env; echo swordfish >> b.txt; mv b.txt plain.txt"
    sh(work, create().path)
    result = scratch.run("worktree", command)
    assert "editor may do: .onyxnoai." in result.stderr
    assert "not shown: .env, b.txt, plain.txt." in result.stderr
    assert "swordfish" not in result.output


def test_a_huge_diff_is_cut_and_says_so(scratch, agent):
    agent("for n in 1 2 3 4 5 6; do yes $n$(seq -s '' 500) | head -c 3000000 > big$n; done")
    assert scratch.run("worktree", "diff").stdout.endswith("[Cut after 16 MB.]\n")
