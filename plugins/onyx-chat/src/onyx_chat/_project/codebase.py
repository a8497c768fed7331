"""Whole-codebase mode: every file that fits, each of them whole."""

from collections.abc import Callable, Collection
from itertools import islice

from onyx_kernel import Context, OnyxError, Turn

PRIORITY = 60  # Above the history's, so that the prefix stays the same.
WINDOW_SHARE = 0.65
_IGNORE_FILE = ".onyxignore"
_PATTERN_FILES = (".gitignore", _IGNORE_FILE, ".onyxnoai")
_HEADING_SIZE = 16
_MOST_FILES = 5000
_MOST_MISFITS_READ = 100
_MOST_NAMED = 5


def whole_files(
    turn: Turn, space: int, already_sent: Collection[str], warn: Callable[[str], None]
) -> list[Context]:
    """Shallowest first, within `space` characters. Files that are not text are passed over."""
    listed = list(islice(turn.workspace.files(ignore_file=_IGNORE_FILE), _MOST_FILES + 1))
    sent: list[Context] = []
    left_out: list[str] = []
    for path in listed:
        turn.cancellation.check()
        if path in already_sent or path.endswith(_PATTERN_FILES):
            continue
        if len(left_out) >= _MOST_MISFITS_READ or len(sent) + len(left_out) >= _MOST_FILES:
            left_out.append(path)
            continue
        try:
            text = turn.workspace.read(path)
        except OnyxError:
            continue
        if (size := len(path) + len(text) + _HEADING_SIZE) > space:
            left_out.append(path)
        elif text.strip():
            sent.append(Context(path, text, priority=PRIORITY, stable=True))
            space -= size
    if left_out:
        warn(_shortfall(left_out, is_all=len(listed) <= _MOST_FILES))
    return sent


def _shortfall(left_out: list[str], *, is_all: bool) -> str:
    names = ", ".join(left_out[:_MOST_NAMED])
    if (others := len(left_out) - _MOST_NAMED) > 0:
        names += f" and {'' if is_all else 'over '}{others:,} more"
    return (
        f"The whole codebase does not fit the context window. Left out: {names}."
        f" List what matters least in {_IGNORE_FILE}, or use a larger window."
    )
