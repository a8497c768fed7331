"""Text that an editor attaches with no path, such as a diff or a terminal's output."""

import os
import re

from onyx_kernel import Context, Excerpt, Host, Workspace, plain

ATTACHED = 100
"""The priority of what the user has attached."""
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_START = r"[ |*/\\]*+diff --(?:git|cc|combined) "  # After the lines of `git log --graph`, if any.
_PATCH = re.compile(
    rf'{_START}(?:(?<=git )"?a/(.+?)"? "?b/(.+?)|(?<!git )"?(.+?))"? *$', re.MULTILINE
)


def without_hidden_patches(source: str, text: str, workspace: Workspace, host: Host) -> Context:
    """It may hold a repository's diff, and the editor knows nothing of what is hidden."""
    kept, named = [], list[str]()
    for part in re.split(f"^(?={_START})", _COLOUR.sub("", plain(text)), flags=re.MULTILINE):
        header = _PATCH.match(part)
        paths = [*map(_unquoted, filter(None, header.groups()))] if header else []
        is_unclear = re.match(_START, part) and not header
        if is_unclear or not all(map(workspace.is_visible, paths)):
            host.notify("A hidden file's changes were left out of the attached diff.")
        else:
            kept.append(part)
            named += paths
    excerpts = tuple(map(Excerpt, dict.fromkeys(named)))
    return Context(source, "".join(kept), priority=ATTACHED, excerpts=excerpts)


def _unquoted(path: str) -> str:
    """git writes other bytes than ASCII as C does."""
    return os.fsdecode(
        os.fsencode(path).decode("unicode_escape", "replace").encode("latin-1", "replace")
    )
