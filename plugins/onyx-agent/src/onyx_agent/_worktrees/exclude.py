"""Keeps Onyx's files out of `git status`, without a change that could be committed."""

from onyx_agent._worktrees.layout import shared_git_folder
from onyx_kernel import Onyx, OnyxError, replace_file


def exclude_from_git(onyx: Onyx, pattern: str) -> None:
    """List `pattern` once in the clone's `info/exclude`. Outside a repository, do nothing."""
    shared = shared_git_folder(onyx.workspace.root)
    if not shared.is_dir():
        return
    file, line = shared / "info" / "exclude", pattern.encode()
    try:
        text = file.read_bytes() if file.exists() else b""
    except OSError as error:
        raise OnyxError(f"Could not read {file}: {error.strerror}.") from error
    if line not in text.splitlines():
        gap = b"\n" if text and not text.endswith(b"\n") else b""
        replace_file(file, text + gap + line + b"\n", private=False)
