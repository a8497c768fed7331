import fcntl
import os
import subprocess
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onyx_kernel import Onyx, OnyxError, Refused, glob_matcher, read_config
from onyx_kernel._workspace.patterns import _answer, _compile


@pytest.fixture
def workspace(scratch):
    return scratch.open().workspace


@pytest.mark.parametrize(
    "name",
    [
        *[".env", "a/.env.local", ".ENV", "a/secrets/b/c", "tls.pem", "tls.key", ".aws/config"],
        *[".ssh/config", "id_rsa", "id_ed25519.pub", ".npmrc", ".netrc", ".git/config"],
        "line\nbreak/.env",
    ],
)
def test_a_secret_is_hidden_from_every_operation(scratch, workspace, name):
    scratch.write({name: "secret"})
    reads = workspace.read, workspace.reader()
    for use in (*reads, workspace.delete, lambda path: workspace.write(path, "")):
        with pytest.raises(Refused, match="hidden"):
            use(name)
    assert list(workspace.files()) == []
    assert (scratch.root / name).read_text() == "secret"


@pytest.mark.parametrize(
    "rules",
    [
        "private/",
        "\ufeffprivate/**\r\n",
        "# Mine\r\n\r\n  /Private  \r\n",
        "other\rprivate\r",
        "private/\n!private/café.md",
        "private/\n!*.md",
        "private/cafe\u0301.md",
    ],
)
def test_rules_hide_as_people_write_them(scratch, workspace, rules):
    scratch.write({".onyxnoai": rules, "private/café.md": "", "private/.onyxnoai": "!*"})
    workspace.trust.record(trusted=True)
    assert not workspace.is_visible("private/café.md")
    assert "private/café.md" not in workspace.files()


@pytest.mark.parametrize(
    "rules", ["private\\notes.md", "./private", "private # Mine", "a\\", b"a\0b"]
)
def test_rules_that_would_hide_nothing_stop_all_reading(scratch, workspace, rules):
    scratch.write({".onyxnoai": rules, "a.py": ""})
    with pytest.raises(OnyxError, match=r"Could not read .*\.onyxnoai"):
        workspace.read("a.py")


@pytest.mark.parametrize(
    "rules",
    [
        "a/\n!a/x.md",
        "a/**\n!a/x.md",
        "a/**\n!*.md",
        "a/*\n!a/b",
        "*\n!*/\n!*.md",
        "/*\n!/a",
        "*.md\n!a/",
        "**/b\n!x.*",
        "a/**/\n",
        "**",
    ],
)
def test_rules_mean_what_they_mean_to_git(scratch, workspace, program, rules):
    names = {f"{folder}x.{kind}" for folder in ("", "a/", "a/b/", "b/") for kind in ("md", "py")}
    scratch.write({".onyxnoai": rules, **dict.fromkeys(names, "")})
    git = [program("git"), "-C", scratch.root]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output([*git, "ls-files", "-o", "-X", ".onyxnoai"], text=True)
    expected = names.intersection(listed.split())
    assert set(filter(workspace.is_visible, names)) == expected
    assert names.intersection(workspace.files()) == expected


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["*", "a", "b", "?", "[ab]", "[!a]"]), min_size=1).map("".join),
    st.text("ab", min_size=1, max_size=6),
)
def test_wildcards_match_a_name_as_in_a_shell(pattern, name):
    answer = _answer(_compile(pattern, strict=True), PurePosixPath(name), is_folder=False)
    assert bool(answer) == fnmatchcase(name, pattern)


def test_a_pattern_of_many_wildcards_is_answered_or_refused_and_never_hangs(scratch, workspace):
    scratch.write({".onyxnoai": "*a" * 40 + "*b"})
    assert workspace.is_visible("a" * 200)
    scratch.write({".onyxnoai": "**/a/" * 40})
    with pytest.raises(OnyxError, match="line 1 has more than"):
        workspace.is_visible("a")


def test_a_built_in_pattern_is_negated_only_once_trusted(scratch, workspace):
    names = [".env.example", "secrets/README.md", ".env", "src/.env", ".git/config"]
    rules = "!**/.env.example\n!secrets/README.md\n!/src\n!.git"
    scratch.write({".onyxnoai": rules, **dict.fromkeys(names, "")})
    assert list(filter(workspace.is_visible, names)) == []
    workspace.trust.record(trusted=True)
    assert list(filter(workspace.is_visible, names)) == names[:2]
    assert list(workspace.files()) == [".env.example", ".onyxnoai", "secrets/README.md"]


@pytest.mark.parametrize(
    "path",
    [
        *["../outside.txt", "src/../.env", "to-secret", "to-outside", "up/outside.txt"],
        *["named.pem", "loop/../to-outside", "loop/../to-secret", "a\0b", "\ud800"],
        pytest.param("a/" * 100_000, id="deep"),
    ],
    ids=ascii,
)
def test_no_spelling_or_link_reaches_a_hidden_or_outside_file(scratch, workspace, path):
    scratch.write({".env": "secret", "../outside.txt": "secret", "src/a.py": ""})
    links = {"to-secret": ".env", "to-outside": "../outside.txt", "up": "..", "loop": "loop"}
    for name, target in {**links, "named.pem": "src/a.py", "into-loop": "loop/a"}.items():
        (scratch.root / name).symlink_to(target)
    with pytest.raises(Refused):
        workspace.read(path)
    assert list(workspace.files()) == ["src/a.py"]
    with pytest.raises(Refused):
        workspace.reader()(path)


def test_deleting_a_link_leaves_its_target(scratch, workspace):
    scratch.write({"a.py": "x"})
    (scratch.root / "link").symlink_to("a.py")
    assert workspace.locate(scratch.root / "link") == "a.py"
    workspace.delete("link")
    assert os.listdir(scratch.root) == ["a.py"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("binary", "binary"), ("huge", "8 MB"), ("pipe", "not a file"), ("x" * 300, "not a file")],
    ids=["binary", "huge", "pipe", "long name"],
)
def test_what_is_not_text_is_refused_with_the_cause(scratch, workspace, name, cause):
    scratch.write({"binary": b"a\0b", "huge": ""})
    os.truncate(scratch.root / "huge", 1 << 30)
    os.mkfifo(scratch.root / "pipe")
    with pytest.raises(OnyxError, match=cause):
        workspace.read(name)


def test_a_listing_is_shallowest_first_and_leaves_out_what_git_ignores(scratch, workspace):
    names = ["z.py", "a/b.py", "a/c.log", "dist/keep.js", "dist/other.js"]
    scratch.write({".gitignore": "dist/", "a/.gitignore": "*.log", **dict.fromkeys(names, "")})
    assert list(workspace.files()) == [".gitignore", "z.py", "a/.gitignore", "a/b.py"]
    assert list(workspace.files("dist")) == []
    assert workspace.read("a/c.log") == ""
    scratch.write({".mine": "!dist/keep.js\na/\n.*"})
    assert list(workspace.files(ignore_file=".mine")) == ["z.py", "dist/keep.js"]


def test_an_overlay_stands_in_for_the_disk_but_reveals_nothing(scratch, workspace):
    scratch.write({"a.py": "old", "gone.py": ""})
    view = workspace.overlaid({"./a.py": "new", "b.py": "", "gone.py": None, ".env": "secret"})
    assert (view.read("a.py"), workspace.read("a.py")) == ("new", "old")
    assert not view.is_file("gone.py")
    assert list(view.files()) == ["a.py", "b.py"]


def test_a_worktree_keeps_the_projects_trust_and_rules_and_cannot_loosen_them(scratch, workspace):
    names = ["a.py", "plan.md", "draft.md", ".env", ".env.example"]
    scratch.write({f"../tree/{name}": "" for name in names})
    scratch.write({".onyxnoai": "plan.md\n!.env.example"})
    scratch.write({"../tree/.onyxnoai": "!plan.md\n!.env\ndraft.md"})
    workspace.trust.record(trusted=True)
    tree = workspace.at(scratch.root / "../tree")
    assert list(tree.files()) == [".env.example", ".onyxnoai", "a.py"]
    assert not tree.is_visible(scratch.root / ".onyxnoai")


def test_a_subfolder_has_the_rules_of_its_git_root(scratch):
    scratch.write({".git/HEAD": "", ".onyxnoai": "src/a.py", "src/a.py": ""})
    with Onyx(scratch.root / "src", installed=()) as onyx:
        assert onyx.workspace.root == scratch.root
        assert not onyx.workspace.is_visible(onyx.folder / "a.py")


@pytest.mark.parametrize(
    ("negation", "lifted"),
    [
        ("*\n!src/\n!src/**", []),
        ("!*\n!.*\n!*.md", []),
        ("!src/.env\n!src/**", ["src/.env"]),
        ("!.env*", ["src/.env"]),
        ("!*.pem", ["a.pem"]),
        ("!secrets/**", ["secrets/a.md"]),
    ],
)
def test_only_a_negation_that_names_a_built_in_secret_lifts_it(
    scratch, workspace, negation, lifted
):
    names = ["src/.env", "a.pem", "secrets/a.md", "secrets/a.key"]
    scratch.write({".onyxnoai": negation, **dict.fromkeys(names, "")})
    workspace.trust.record(trusted=True)
    assert list(filter(workspace.is_visible, names)) == lifted


def started_in(folder, **options):
    return Onyx(folder, installed=(), **options)


@pytest.mark.parametrize("repositories", [[], ["."], [".", "lib"], ["lib"]])
@pytest.mark.parametrize("start", [".", "lib", "lib/src"])
def test_the_same_files_are_hidden_from_every_start_folder(scratch, plugin, repositories, start):
    scratch.write({f"{folder}/.git/HEAD": "" for folder in repositories})
    scratch.write({".onyxnoai": "lib/src/a.md\n*.csv", "lib/.onyxnoai": "b.md\n!*.csv"})
    scratch.write({".onyx/denied": "lib/src/d.md", "lib/src/.onyx/denied": "e.md"})
    names = ["a.md", "b.md", "c.csv", "d.md", "e.md", "shown.py"]
    scratch.write({f"lib/src/{name}": "" for name in names})

    def hide_paths(folder):
        denied = read_config(folder / ".onyx/denied")
        return lambda path, is_folder: "it is denied" if path == denied else None

    with started_in(scratch.root / start, plugins={"a": plugin(hide_paths=hide_paths)}) as onyx:
        view = onyx.workspace
        assert [n for n in names if view.is_visible(scratch.root / "lib/src" / n)] == ["shown.py"]
        assert {PurePosixPath(path).name for path in view.files()} & set(names) == {"shown.py"}


@pytest.mark.parametrize("start", ["private", "private/repo", "secrets", "secrets/repo"])
def test_starting_inside_a_hidden_folder_reveals_nothing(scratch, start):
    scratch.write({".onyxnoai": "private/", f"{start}/a.md": ""})
    scratch.write({"private/repo/.git/HEAD": "", "secrets/repo/.git/HEAD": ""})
    with started_in(scratch.root / start) as onyx:
        assert not onyx.workspace.is_visible("a.md")
        assert list(onyx.workspace.files()) == []


@pytest.mark.parametrize("file", [".onyx/settings.json", ".vscode/settings.json"])
def test_the_kill_switch_holds_from_inside_and_from_outside(scratch, workspace, file):
    off = '{"onyx": {"privacy.workspaceAiDisabled": true}}'
    scratch.write({f"lib/{file}": off, "lib/a.py": "", "lib/in/.git/HEAD": "", "b.py": ""})
    assert list(workspace.files()) == ["b.py"]
    with pytest.raises(Refused, match="AI is off in lib"):
        workspace.read("lib/a.py")
    with started_in(scratch.root / "lib/in") as onyx, pytest.raises(Refused, match=f"lib/{file}"):
        onyx.generate("Hello")


def test_another_projects_other_settings_and_mistakes_do_not_count(scratch):
    scratch.write({".onyx/settings.json": '{"onyxcode.ai.backend": "x", "onyx.privacy": {}}'})
    scratch.write({".vscode/settings.json": "{oops", "a/b/.vscode/settings.json": "{oops"})
    with started_in(scratch.root / "a", host=scratch.host) as onyx:
        assert onyx.settings.get("onyxcode.ai.backend") == "auto"
        assert list(onyx.workspace.files()) == ["b/.vscode/settings.json"]
    assert scratch.host.notices == []


def test_a_plugin_that_fails_to_say_what_is_hidden_hides_everything(scratch, plugin):
    scratch.write({"a.py": ""})
    for hook in (lambda: 1 / 0, lambda: lambda path, is_folder: 1 / 0):
        view = scratch.open(plugin(hide_paths=hook)).workspace
        assert not view.is_visible("a.py")
        with pytest.raises(Refused, match="plugin1 failed in hide_paths"):
            list(view.files())


def test_the_home_folder_is_no_project_and_its_credentials_are_hidden(scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch.root))
    secret = [".bash_history", ".pgpass", ".config/gh/hosts.yml", ".kube/config", "a/.zsh_history"]
    scratch.write(dict.fromkeys([*secret, ".git/HEAD", "Downloads/a", "code/a.py"], ""))
    kinds = {".": False, "..": False, "Downloads": False, ".config": False, "code": True}
    for folder, is_project in kinds.items():
        with started_in(scratch.root / folder) as onyx:
            assert onyx.workspace.is_project is is_project
            assert not any(onyx.workspace.is_visible(scratch.root / name) for name in secret)


@pytest.mark.parametrize(
    "home",
    [
        {".config/git/ignore": ".envrc\n*.md"},
        {".gitconfig": "[Core]\n\tExcludesFile = ~/mine # Mine", "mine": ".envrc"},
        {
            ".gitconfig": "[include]\npath = more",
            "more": '[core] excludesfile="~/a b"',
            "a b": ".envrc",
            ".config/git/ignore": "*.py",
        },
    ],
)
def test_a_listing_agrees_with_git_on_all_its_ignore_files(
    scratch, workspace, program, monkeypatch, home
):
    monkeypatch.setenv("HOME", str(scratch.root.parent / "user"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    git = [program("git"), "-C", scratch.root]
    subprocess.run([*git, "init", "-q"], check=True)
    scratch.write({f"../user/{name}": text for name, text in home.items()})
    scratch.write({".git/info/exclude": "notes.txt\n*.log", ".gitignore": "!keep.*"})
    names = [".envrc", "src/notes.txt", "a.log", "keep.log", "keep.md", "a.py"]
    scratch.write(dict.fromkeys(names, ""))
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], text=True)
    assert list(workspace.files()) == listed.split() == [".gitignore", "a.py", *names[3:5]]
    assert list(filter(workspace.is_ignored, names)) == names[:3]
    assert set(names) - set(workspace.files(ignored=True, depth=1)) == {"src/notes.txt"}


def test_a_killed_writers_draft_is_cleared_and_a_live_one_is_left_unseen(scratch, workspace):
    dead, live = "src/.onyx-0123456789ab.tmp", "src/.onyx-ba9876543210.tmp"
    for use in (lambda: list(workspace.files()), lambda: workspace.write("src/a.py", "")):
        scratch.write({dead: "half", live: "half"})
        with open(scratch.root / live) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            assert not use()
        assert [(scratch.root / name).exists() for name in (dead, live)] == [False, True]


def test_globs_take_braces_folders_and_negations():
    names = ["a.js", "src/a.ts", "src/a.py", "lib/x/a.py"]
    assert list(filter(glob_matcher(["*.{js,ts}", ".\\lib"]), names)) == [*names[:2], names[3]]
    assert list(filter(glob_matcher(["!*.py"]), names)) == names[:2]


@pytest.mark.parametrize("place", ["trees/one", "../beside"])
def test_a_linked_worktree_has_the_rules_of_its_main_checkout(scratch, workspace, place):
    scratch.write({".git/worktrees/one/commondir": "../..\n", ".onyxnoai": "docs/plan.md"})
    scratch.write({f"{place}/.git": f"gitdir: {scratch.root}/.git/worktrees/one\n"})
    scratch.write({f"{place}/docs/plan.md": "", f"{place}/docs/a.md": ""})
    assert not workspace.is_visible(f"{place}/docs/plan.md")
    with started_in(scratch.root / place) as onyx:
        assert list(onyx.workspace.files()) == ["docs/a.md"]
        scratch.run("ai", "off")
        with pytest.raises(Refused, match="AI is off"):
            onyx.workspace.read("docs/a.md")
