"""The two permissions files.

They are read from the project even in a worktree, and not through the workspace, where
`.onyxnoai` could hide them and so cancel their denials.
"""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from onyx_agent._permissions.rulebook import VERSION, Rulebook, document
from onyx_agent._permissions.rules import Rule
from onyx_kernel import Onyx, OnyxError, StoredFile, replace_file

SHARED = ".onyx/permissions.json"
LOCAL = ".onyx/permissions.local.json"
SCHEMA = Path(__file__).with_name("permissions.schema.json")
_MOST_BYTES = 256 * 1024
_STARTER_DENIALS = (
    *("Shell(rm:-r*)", "Shell(rm:-R*)", "Shell(rm:-fr*)", "Shell(rm:-fR*)"),
    *("Shell(rm:--recursive)", "Shell(git push:--force*)", "Shell(git push:-f)", "Shell(curl:*)"),
    *("Read(./.env*)", "Write(./.env*)", "Read(./.git/config)", "Write(./node_modules/**)"),
)


def read_rules(onyx: Onyx) -> Rulebook:
    book = Rulebook()
    for file in (LOCAL, SHARED):
        try:
            book.add_file(file, _read(onyx.workspace.root / file))
        except ValueError as error:
            book.add_problem(file, str(error))
    return book


def create_starter(onyx: Onyx) -> None:
    denials = {"allow": [], "deny": _STARTER_DENIALS}
    _write(onyx, SHARED, {"$schema": SCHEMA.name, "version": VERSION, "permissions": denials})
    _write(onyx, f".onyx/{SCHEMA.name}", json.loads(SCHEMA.read_bytes()))


def save_allowance(onyx: Onyx, file: str, rules: Sequence[Rule]) -> None:
    from onyx_agent._worktrees.exclude import exclude_from_git

    with StoredFile(onyx.project_home / "permissions", dict).locked():
        if problems := read_rules(onyx).problems:
            raise OnyxError(problems[0])
        top = {"version": VERSION, **document(_read(onyx.workspace.root / file))}
        inside = top.setdefault("permissions", {})
        inside["allow"] = [*inside.get("allow", []), *map(str, rules)]
        for name in inside.keys() & {"allow", "ask", "deny"}:
            renamed = (re.sub(r"^Bash\b", "Shell", text) for text in inside[name])
            inside[name] = list(dict.fromkeys(renamed))
        if file == LOCAL:
            exclude_from_git(onyx, f"/{LOCAL}")
        _write(onyx, file, top)


def _read(path: Path) -> bytes:
    if not os.path.lexists(path):
        return b""
    if not os.path.isfile(path):
        raise ValueError("it is not a regular file")
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ValueError(error.strerror) from error
    if len(data) > _MOST_BYTES:
        raise ValueError(f"it is over {_MOST_BYTES // 1024} KB")
    return data


def _write(onyx: Onyx, file: str, value: object) -> None:
    path = onyx.workspace.root / file
    if Path(os.path.realpath(path)) != path:
        raise OnyxError(f"{file} is behind a symbolic link, so Onyx will not write it.")
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    data = text.encode(errors="backslashreplace")
    if len(data) > _MOST_BYTES:
        raise OnyxError(f"{file} would be over {_MOST_BYTES // 1024} KB.")
    replace_file(path, data, private=False)
