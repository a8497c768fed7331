"""The rules, commands and skills that a project holds, for `/context` and `doctor`."""

import time
from collections.abc import Iterator
from itertools import takewhile

from onyx_chat._project import rules, skills
from onyx_kernel import Check, Onyx, Turn

_MOST_SECONDS = 2


def found(onyx: Onyx, turn: Turn) -> list[str]:
    if not turn.workspace.is_project:
        return [f"{turn.workspace.root} is not a project, so only what you mention is sent."]
    problems: dict[str, None] = {}
    lines = [f"{kind}: {text}" for kind, text in _survey(onyx, turn, problems)]
    return [*lines, *problems]


def checks(onyx: Onyx) -> list[Check]:
    problems: dict[str, None] = {}
    listed = [
        Check(kind.lower(), "ok", text) for kind, text in _survey(onyx, onyx.new_turn(), problems)
    ]
    fix = "Fix that file, or move it away."
    return [*listed, *(Check("project files", "warning", problem, fix) for problem in problems)]


def _survey(onyx: Onyx, turn: Turn, problems: dict[str, None]) -> Iterator[tuple[str, str]]:
    workspace, warn = turn.workspace, problems.setdefault
    if not workspace.is_project:
        return
    standing = [e.path for rule in rules.standing_rules(onyx, turn, warn) for e in rule.excerpts]
    deadline = time.monotonic() + _MOST_SECONDS
    files = takewhile(lambda _: time.monotonic() < deadline, workspace.files())
    nested = [p for p in files if "/" in p and rules.is_rules(p) and not p.startswith(".")]
    documents = list(rules.rule_documents(workspace, warn))
    for_globs = [
        f"{d.path} ({', '.join(globs)})" for d in documents if (globs := rules.globs_of(d))
    ]
    asked_for = [d.path for d in documents if not (rules.is_standing(d) or rules.globs_of(d))]
    list(skills.on_demand(workspace, warn))
    commands = onyx.commands()

    def spelt(name: str, path: str) -> str:
        return f"/{skills.RENAMED * (skills.RENAMED + name in commands)}{name} ({path})"

    groups = {
        "Rules": standing,
        "Rules for some files": [p for p in nested if p not in standing] + for_globs,
        "Rules on demand": asked_for,
        "Commands": [spelt(*item) for item in skills.command_files(workspace).items()],
        "Skills": [spelt(*item) for item in skills.skill_files(workspace).items()],
    }
    yield from ((kind, ", ".join(items)) for kind, items in groups.items() if items)
