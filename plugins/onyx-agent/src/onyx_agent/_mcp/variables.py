"""Fills in a definition's `${variables}`, and points it at a worktree. No I/O."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import evolve

from onyx_agent._mcp.definition import Definition
from onyx_kernel import OnyxError

_VARIABLE = re.compile(r"\$\{(env:|input:)?([\w.-]+)(?::-([^{}]*))?\}")


def resolved(
    definition: Definition, project: Path, root: Path, environment: Mapping[str, str]
) -> Definition:
    """`root` is the project's own folder, or a worktree that stands in for it."""
    known = {
        "workspaceFolder": str(project),
        "workspaceRoot": str(project),
        "workspaceFolderBasename": project.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
    }

    def value_of(variable: re.Match[str]) -> str:
        kind, name, default = variable.groups()
        if kind == "input:":
            raise OnyxError(f"Onyx does not prompt for {variable[0]}. Write ${{env:NAME}} instead.")
        value = environment.get(name) if kind else known.get(name, environment.get(name))
        if value is None and default is None:
            raise OnyxError(f"It needs the environment variable {name}, which is not set.")
        return value or default or ""

    def fill(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    in_project = re.compile(rf"(?<![\w.-]){re.escape(str(project))}(?![^/\\:;,\"'])")

    def path(text: str) -> str:
        return in_project.sub(lambda _: str(root), os.path.expanduser(fill(text)))

    cwd = project / os.path.expanduser(fill(definition.cwd))
    # The program stays the checkout's: a worktree has no virtual environment or node_modules.
    program = [_anchored(os.path.expanduser(fill(word)), cwd) for word in definition.argv[:1]]
    return evolve(
        definition,
        argv=(*program, *map(path, definition.argv[1:])),
        env=_values(path, definition.env),
        cwd=str(root / cwd.relative_to(project) if cwd.is_relative_to(project) else cwd),
        url=fill(definition.url),
        headers=_values(fill, definition.headers),
    )


def _anchored(program: str, cwd: Path) -> str:
    return str(cwd / program) if os.path.dirname(program) else program


def _values(convert: Callable[[str], str], pairs: Mapping[str, str]) -> dict[str, str]:
    return {name: convert(value) for name, value in pairs.items()}
