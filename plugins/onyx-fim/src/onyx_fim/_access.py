"""Whether a file may be looked at just now."""

from onyx_kernel import Onyx, OnyxError, Setting


def is_allowed(onyx: Onyx, path: str, *switches: Setting[bool]) -> bool:
    """Not if it is hidden, AI is off, the settings cannot be read, or a switch is off."""
    try:
        return all(onyx.settings[s] for s in switches) and onyx.workspace.is_visible(path)
    except OnyxError:
        return False
