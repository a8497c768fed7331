"""Reads the small files that steer the kernel. They decide what is hidden, so none hides them."""

import os
import stat
from pathlib import Path

from onyx_kernel._errors import OnyxError

MAX_BYTES = 256 * 1024


def read_config_file(path: Path) -> str:
    """The file's text, or nothing if it is absent. A file that cannot be read is an error."""
    is_link = False
    try:
        # Every read of a setting comes here, so an absent file costs only one system call.
        status = os.lstat(path)
        if is_link := stat.S_ISLNK(status.st_mode):
            status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OnyxError(f"Could not read {path}: it is not a regular file.")
        if status.st_size > MAX_BYTES:
            raise OnyxError(f"Could not read {path}: it is over {MAX_BYTES // 1024} KB.")
        text = path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        if is_link:
            raise OnyxError(f"Could not read {path}: it is a link to a missing file.") from None
        return ""
    except OSError as error:
        raise OnyxError(f"Could not read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise OnyxError(f"Could not read {path}: it is not UTF-8. Save it as UTF-8.")
    return text
