"""The files that decide what Onyx or an editor may do. A change to one always waits for a Keep."""

from onyx_chat import Change


def is_protected(path: str) -> bool:
    """`path` is as `Workspace.locate` gives it."""
    return Change(path, "modified", None, None).protected
