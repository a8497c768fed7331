"""The id that binds a licence to one `ONYX_HOME` on one machine."""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

_ID_FILES = (Path("/etc/machine-id"), Path("/var/lib/dbus/machine-id"))


def this_machine(home: Path) -> str:
    """Nothing that is stored under `home` goes into it, since that would travel with a copy."""
    parts = [b"onyx machine 1", _system_id() or os.fsencode(host_name()), os.fsencode(home)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def host_name() -> str:
    import platform

    return platform.node()


def _system_id() -> bytes:
    """Empty where the system has none, as in many containers."""
    if sys.platform == "win32":
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        path = r"SOFTWARE\Microsoft\Cryptography"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path, 0, access) as key:
            return str(winreg.QueryValueEx(key, "MachineGuid")[0]).encode()
    if sys.platform == "darwin":
        import ctypes

        uuid, five_seconds = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(5, 0)
        return b"" if ctypes.CDLL(None).gethostuuid(uuid, five_seconds) else uuid.raw
    for file in _ID_FILES:
        with suppress(OSError):
            if found := file.read_bytes().strip():
                return found
    return b""
