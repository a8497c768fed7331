"""The answer when a merge would be a guess."""

from onyx_kernel import OnyxError


class MergeRefused(OnyxError):
    """A snippet has no single, certain place in its file. The message gives the reason."""


def quoted(line: str) -> str:
    return repr(line.strip()[:60])
