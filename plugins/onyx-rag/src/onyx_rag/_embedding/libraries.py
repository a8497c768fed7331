"""The two libraries that semantic search needs, and that some machines cannot have.

hnswlib comes only as source, and onnxruntime only as wheels. Keyword search needs neither.
"""

import os
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from onyx_kernel import Onyx, OnyxError, installer
from onyx_kernel.prerequisites import has_compiler, how_to_install
from onyx_rag._embedding import catalog

RETRY = "Run `onyx plugins install onyx-rag`."


def missing(model_name: str) -> str | None:
    """The library that this embedding model needs and lacks, if there is one."""
    model = catalog.find(model_name)
    needed = ["hnswlib", "onnxruntime"] if model and not model.is_gguf else ["hnswlib"]
    return next((name for name in needed if not find_spec(name)), None)


def install(onyx: Onyx, requirement: str, *, reinstall: bool = False) -> None:
    """The step of `onyx plugins install` for either. A failure is only a warning."""
    name = "hnswlib" if requirement.startswith("hnswlib") else "onnxruntime"
    try:
        if name == "hnswlib" and not find_spec(name):
            _check_prerequisites()
            onyx.host.notify("Compiling hnswlib, for semantic search.")
            # Debugging symbols are a third of the compile. Each setuptools reads one of these.
            flags = {key: f"{os.environ.get(key, '')} -g0" for key in ("CFLAGS", "CXXFLAGS")}
            installer.install(onyx, "--no-deps", requirement, env=flags)
        installer.install(onyx, requirement)
    except OnyxError as error:
        onyx.host.notify(f"Without {name}, search matches keywords only. {error}")


def _check_prerequisites() -> None:
    if not has_compiler():
        raise OnyxError(f"It needs a C++ compiler. {how_to_install('compiler')}")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise OnyxError(f"It needs Python's headers. {how_to_install('headers')}")
