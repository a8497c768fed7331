"""Holds a plugin to the kernel versions that its package asks for."""

from collections.abc import Iterable
from importlib.metadata import version

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from onyx_kernel._errors import OnyxError

_KERNEL = "onyx-kernel"


def check_kernel(requirements: Iterable[str]) -> None:
    """An installer checks only once: the kernel may have been replaced since."""
    present = version(_KERNEL)
    for needed in map(Requirement, requirements):
        applies = canonicalize_name(needed.name) == _KERNEL and (
            needed.marker is None or needed.marker.evaluate({"extra": ""})
        )
        if applies and not needed.specifier.contains(present, prereleases=True):
            raise OnyxError(f"it needs {_KERNEL}{needed.specifier}, and this is {present}")
