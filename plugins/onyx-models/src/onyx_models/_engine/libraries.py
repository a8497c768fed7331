"""The native libraries of the engine's interpreter, which Onyx checks before any is loaded."""

import base64
import csv
import os
import re
from importlib.util import find_spec
from pathlib import Path

_NATIVE = re.compile(r"\.(so(\.\d+)*|dylib|dll|metallib)$")


def native_libraries() -> dict[str, str | None]:
    """Each one's path, and the SHA-256 recorded when it was installed, if there is one."""
    spec = find_spec("llama_cpp")
    if not (spec and spec.origin):
        return {}
    package = Path(spec.origin).parent
    folder = Path(os.environ.get("LLAMA_CPP_LIB_PATH", package / "lib")).absolute()
    found: dict[Path, str | None] = dict.fromkeys(folder.rglob("*"))
    for record in package.parent.glob("llama_cpp_python-*.dist-info/RECORD"):
        for name, digest, *_ in filter(None, csv.reader(record.read_text("utf-8").splitlines())):
            if name.startswith("llama_cpp") and digest.startswith("sha256="):
                encoded = digest.removeprefix("sha256=") + "="
                found[package.parent / name] = base64.urlsafe_b64decode(encoded).hex()
    return {str(path): sha256 for path, sha256 in found.items() if _NATIVE.search(path.name)}
