"""Ways round a rule that open only when several plugins work together."""

import json
import re

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from onyx_kernel import ToolCall


def rules(**lists):
    return {".onyx/permissions.json": json.dumps({"permissions": lists})}


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("search", {"query": "MIG"}),
        ToolCall("search", {"query": "where is deploy_key"}),
        ToolCall("read_file", {"path": "deploy.py", "start": 3}),
    ],
    ids=["hit", "passage", "page"],
)
def test_no_part_of_a_file_shows_a_row_of_a_private_key(project, call):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    key = ec.generate_private_key(ec.SECP256R1()).private_bytes(*form, serialization.NoEncryption())
    project.write({"deploy.py": f'deploy_key = """\n{key.decode()}"""\n'})
    project.backend.replies = [call]
    project.ok("ask", "--mode", "ask", "Go")
    assert not [row for row in key.decode().split("\n")[1:-2] if row in project.backend.last_prompt]


def test_the_path_of_a_search_hit_does_not_excuse_a_secret(project):
    secret = "q8Zr2" + "LmX0vT7bN4kYw9Hs3JdF6gPa1Ue5CiO"
    project.write({"public/app.js": f'connect("{secret}")\n'})
    project.backend.replies = [ToolCall("search", {"query": "connect"})]
    project.ok("ask", "--mode", "ask", "Go")
    assert 'public/app.js:1: connect("<REDACTED' in project.backend.last_prompt


def test_a_read_denial_keeps_a_file_out_of_the_primer(project):
    project.write({"open.py": "def visible_one(): ...\n", "closed.py": "def withheld(): ...\n"})
    assert "withheld" in project.ok("primer")
    project.write(rules(deny=["Read(closed.py)"]))
    assert "withheld" not in project.ok("primer")
    project.ok("ask", "Hello")
    assert set(re.findall("visible_one|withheld|closed", project.backend.last_prompt)) == {
        "visible_one"
    }


def test_a_command_cannot_write_a_protected_file_by_its_other_name(project, program):
    program("bwrap")
    project.write({"hidden.txt": "*.csv\n", **rules(allow=["Shell(cp:*)"])})
    (project.root / ".onyxnoai").symlink_to("hidden.txt")
    assert project.run("permissions", "check", "Shell(echo > hidden.txt)").stdout.startswith("deny")
    project.ok("trust")
    project.backend.replies = [
        ToolCall("shell", {"command": f"cp /dev/null {name}"}) for name in ("hidden.txt", "new.txt")
    ]
    project.ok("ask", "--mode", "ask", "Go")
    assert [(project.root / n).read_text() for n in ("hidden.txt", "new.txt")] == ["*.csv\n", ""]


def test_a_rule_pasted_with_no_break_spaces_still_restricts(project):
    denials = rules(deny=["Shell(git\xa0push:*)", "Read(my\xa0plans.md)"])
    project.write({".onyxnoai": "my\xa0notes.md\xa0\n", **denials})
    for call in ("Shell(git push)", "Read(my plans.md)", "Read(my notes.md)"):
        assert project.run("permissions", "check", call).stdout.startswith("deny"), call
