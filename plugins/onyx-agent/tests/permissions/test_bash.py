"""The parser against real bash, in which no program can be found and so none is run."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from onyx_agent._permissions.bash import parse
from onyx_agent._permissions.parts import Command, Doubt, Redirection

FRAGMENTS = [
    *("aa", "bb", "cc", " aa", " bb", " ", " ", ";", "\n", " && ", " | ", "&", "(", ")", "{ ", "}"),
    *("'", '"', "`", "\\", "\\\n", "$", "$(", "${x:-", "$x", "#", "=", "!", "<(", ">", "2", "-"),
    *("$(bb)", "`cc`", "'aa'", '"bb"', "$'", "<<E\n", "\nE\n", "<<'E'\n", "\t", "[ ", " ]", "<<<"),
]
REPORTING = """PATH=/nonexistent; enable -n [
command_not_found_handle() { local IFS=$'\\1'; printf '%s\\0' "$*" >&9; }
exec 9>&1 >/dev/null; eval -- "$1"; wait"""


def disagreement(bash, folder, line):
    """What bash ran or wrote that the parser did not foresee."""
    parts = parse(line)
    commands = [part.words for part in parts if isinstance(part, Command) and part.words]
    if any(isinstance(p, Doubt) for p in parts) or not all(c[0].is_literal for c in commands):
        return None
    argv = [bash, "-c", REPORTING, "bash", line]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    ran = [text.split("\1") for text in done.stdout.decode().split("\0")[:-1]]
    written = {path.name for path in folder.iterdir() if not path.unlink()}

    def foreseen(words):
        words = ["test", *words[1:-1]] if words[0] == "[" and ["["] not in names else words
        return any(
            [word.text for word in command] == words
            or (not all(word.is_literal for word in command) and command[0].text == words[0])
            for command in commands
        )

    names = [[command[0].text] for command in commands]
    targets = {part.target for part in parts if isinstance(part, Redirection) and part.writes}
    return [words for words in ran if not foreseen(words)] + sorted(written - targets)


def test_bash_runs_and_writes_only_what_an_understood_line_says(program, tmp_path):
    bash = program("bash")
    assert disagreement(bash, tmp_path, "aa 'b c' $(bb) >cc") == []

    @settings(max_examples=400)
    @given(st.lists(st.sampled_from(FRAGMENTS), max_size=8))
    def agree(fragments):
        assert not disagreement(bash, tmp_path, "aa " + "".join(fragments))

    agree()
