"""The limits of docs/limits.md, each under a cap on memory and processor time."""

import json
import resource

import psutil
import pytest

from onyx_kernel import ToolCall
from onyx_kernel.testing import ScriptedBackend

MB = 1 << 20
NESTED = "[" * 100_000


def capped():
    memory = psutil.Process().memory_info().vms + 512 * MB
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (8, 8))


def run(project, *arguments, stdin=None):
    return project.start(*arguments, first=capped, stdin=stdin)()


@pytest.mark.parametrize(
    ("name", "command", "refusal"),
    [
        ("big.txt", "ask @big.txt", "limit of 8 MB"),
        ("big.json", "import big.json", "limit of 64 MB"),
        ("big.json", "mcp import big.json", "over 8 MB"),
        (".onyx/settings.json", "ask Hello", "over 256 KB"),
        (".onyxnoai", "ask @a.txt", "over 256 KB"),
        (".onyx/permissions.json", "permissions check Shell(ls)", "over 256 KB"),
    ],
)
def test_a_huge_file_is_refused_unread(project, name, command, refusal):
    project.write({"a.txt": "a", name: ""})
    with open(project.root / name, "wb") as sparse:
        sparse.truncate(4096 * MB)
    assert refusal in run(project, *command.split()).stderr


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("deep.json", "import deep.json"),
        ("deep.json", "mcp import deep.json"),
        (".onyx/settings.json", "ask Hello"),
        (".onyx/permissions.json", "permissions check Shell(ls)"),
    ],
)
def test_deep_nesting_is_refused(project, name, command):
    project.write({name: NESTED})
    assert "nested too deeply" in run(project, *command.split()).stderr


@pytest.mark.parametrize(
    ("command", "line", "count", "refusal"),
    [("ask Hello", "a", 9 * MB, "limit of 8 MB"), ("apply", "- ```\n", MB, "100,000 lines")],
)
def test_too_much_piped_input_is_refused(project, command, line, count, refusal):
    outcome = run(project, *command.split(), stdin=line * count)
    assert (outcome.exit_code, refusal in outcome.stderr) == (1, True)


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("shell", {"command": "yes"}),
        ToolCall("read_file", {"path": "long.txt"}),
        ToolCall("search", {"query": "line"}),
    ],
    ids=lambda call: call.name,
)
def test_a_tools_output_is_capped(project, call):
    rules = {"permissions": {"allow": ["Shell(yes)"]}}
    project.write({"long.txt": "A line.\n" * 500_000, ".onyx/permissions.json": json.dumps(rules)})
    project.ok("trust")
    project.backend = ScriptedBackend(call, window=16_000)
    answer = json.loads(run(project, "ask", "--mode", "ask", "--json", "Go").stdout)
    assert [call["verdict"] for call in answer["tool_calls"]] == ["allow"]
    assert not any(part["dropped"] for part in answer["context"])


def test_a_session_past_its_limit_takes_no_turn_but_can_be_exported(project):
    project.ok("ask", "First")
    [file] = project.home.rglob("sessions/*.json")
    file.write_text(file.read_text().replace('"trimmed": "', '"trimmed": "' + "a" * 32 * MB))
    outcome = run(project, "ask", "--continue", "Second")
    assert (outcome.exit_code, "limit of 32 MB" in outcome.stderr) == (1, True)
    assert run(project, "export", "saved.json").exit_code == 0


def test_the_largest_files_that_are_allowed_fit_under_the_caps(project):
    entries = "".join(f'"editor.k{number}": [1, "a"], // Why\n' for number in range(7000))
    project.write({"blank.txt": "\n" * 8 * MB, ".vscode/settings.json": "{" + entries + "}"})
    assert run(project, "ask", "@blank.txt").stdout == "OK\n"
