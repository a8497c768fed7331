from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_agent._permissions.parts import Command, Word
from onyx_agent._permissions.patterns import allows_command, covers_path, exactly
from onyx_agent._permissions.wrappers import parts_of

ROOT = PurePosixPath("/p")


@pytest.mark.parametrize(
    ("pattern", "covered", "left"),
    [
        ("git log:*", ["git log", "git log -3 $X"], ["git logger", "git", "git $X"]),
        ("npm test", ["npm  'test'"], ["npm test x", "npm $X"]),
        ("ls *", ["ls", "ls -l"], ["lsof"]),
        ("ls*", ["lsof"], ["als"]),
        ("git * main", ["git push origin main"], ["git push main x"]),
        ("npm run test:unit", ["npm run test:unit"], ["npm run test"]),
        ("git push:--force*", ["git push --force x"], ["git push"]),
        ("A=1 make:*", ["A=1 make all"], ["make all", "A=2 make"]),
        ("cat '\\*'", ["cat '*'"], ["cat *", "cat x"]),
    ],
)
def test_a_command_pattern_covers_what_it_says(pattern, covered, left):
    allowed = [line for line in covered + left if allows_command(pattern, next(parts_of(line)))]
    assert allowed == covered


@given(st.text("ab*?[]:-", min_size=1, max_size=5), st.text("ab*?[]:-", min_size=1, max_size=5))
def test_a_saved_command_allows_no_other(saved, other):
    command = Command((Word("x"), Word(other)))
    assert allows_command(exactly(f"x {saved}"), command) == (saved == other)


@pytest.mark.parametrize(
    ("pattern", "path", "allows", "restricts"),
    [
        ("./src/**", "src/a/b.py", True, True),
        ("src/**/*.ts", "src/a.ts", True, True),
        ("src/*", "src/a/b.py", False, False),
        ("src/**", "lib/src/a.py", False, False),
        ("/src/", "src/a.py", True, True),
        ("*.lock", "deep/x.lock", False, True),
        ("./notes", "deep/notes", False, False),
        ("notes", "Notes/a.md", False, True),
        ("app/[id]/*", "app/[id]/page.tsx", True, True),
        ("//etc/**", "/etc/hosts", True, True),
        ("**", "/etc/hosts", False, False),
        ("**/" * 50 + "*a" * 50 + "b", "a/" * 50 + "a" * 200, False, False),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_glob_restricts_more_widely_than_it_allows(pattern, path, allows, restricts):
    answers = [covers_path(pattern, ROOT / path, ROOT, widely=w) for w in (False, True)]
    assert answers == [allows, restricts]
