"""Settings."""

from typing import Any

from onyx_kernel import Setting

ALL: tuple[Setting[Any], ...] = ()
