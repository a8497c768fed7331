"""Whether a model's path and text can become a file."""

import os
import re

from onyx_kernel import OnyxError, Refused, Workspace

_UNWRITABLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_ODD_PATH = re.compile(r"[\x00-\x1f\x7f<>|?*\ud800-\udfff]|^~|^[A-Za-z]:|/$|(?:^|/)path/to/")


def writable_path(workspace: Workspace, path: str) -> str:
    """The path from the root. Raises `Refused` if no file may stand there."""
    name = workspace.locate(path)
    file = workspace.root / name
    if _ODD_PATH.search(path) and not workspace.is_file(name):
        raise Refused("That is not a path for a file in this project.")
    if os.path.isdir(file) or any(map(os.path.isfile, file.parents)):
        raise Refused("A folder is in its place, or a file is in the place of its folder.")
    return name


def check_writable(text: str) -> None:
    if _UNWRITABLE.search(text):
        raise OnyxError("The edit is not valid Unicode text.")
