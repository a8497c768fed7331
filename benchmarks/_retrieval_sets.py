"""The projects that are searched, and their queries."""

import ast
import json
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from attrs import frozen

from _harness import peer

PACKAGE = "rich"
_SUFFIXES = (".py", ".js", ".c", ".cc", ".h", ".hh")


@frozen
class QuerySet:
    name: str
    files: dict[str, str]
    queries: list[tuple[str, set[str]]]
    """Each with the files that answer it."""


def published_set(path: Path) -> QuerySet:
    """The file names a folder, or else a package and its version, which are fetched."""
    try:
        spec = json.loads(path.read_bytes())
        queries = [(case["query"], set(case["files"])) for case in spec["queries"]]
        if "folder" in spec:
            return QuerySet(spec["package"], _sources(path.parent / spec["folder"]), queries)
        name, version, ecosystem = spec["package"], spec["version"], spec["ecosystem"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"{path} is not a set of queries: {error!r}")
    if ecosystem == "npm":
        fetch = [peer("npm", "Install Node.js."), "pack", "-s", "--", f"{name}@{version}"]
    else:
        fetch = [peer("pip", "Install pip."), "download", "-q", "--no-deps", "--only-binary=:all:"]
        fetch += ["--", f"{name}=={version}"]
    with tempfile.TemporaryDirectory() as folder:
        if (done := subprocess.run(fetch, cwd=folder, capture_output=True, text=True)).returncode:
            sys.exit(f"Could not fetch {name} {version}: {done.stderr}")
        archive, root = next(Path(folder).iterdir()), Path(folder, "unpacked")
        if ecosystem == "npm":
            shutil.unpack_archive(archive, root, filter="data")
            root /= "package"
        else:
            shutil.unpack_archive(archive, root, "zip")
        return QuerySet(name, _sources(root), queries)


def made_up_set(count: int) -> QuerySet:
    """A query is the first line of a docstring, and all docstrings are taken out of the code."""
    spec = find_spec(PACKAGE)
    assert spec and spec.origin  # noqa: PT018
    files, queries = {}, []
    for path, text in _sources(Path(spec.origin).parent).items():
        if len(text) > 100_000:  # Tables of data.
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                summary = (ast.get_docstring(node) or "").partition("\n")[0]
                queries += [(summary, {path})] if len(summary.split()) >= 6 else []
        if "def " in text:
            files[path] = re.sub(r'(?ms)^ *""".*?"""\n', "", text)
    queries = [(query, paths) for query, paths in queries if paths <= files.keys()]
    return QuerySet(PACKAGE, files, random.Random(1).sample(queries, min(count, len(queries))))


def sliced_library(count: int, lines_each: int) -> dict[str, str]:
    """Files of equal length, cut from Python's own library. A smaller set is a fair sample."""
    root, slices = Path(sysconfig.get_path("stdlib")), []
    for path in sorted(root.rglob("*.py")):
        if "site-packages" not in path.parts:
            lines = path.read_text(errors="replace").splitlines(keepends=True)
            starts = range(0, len(lines) - lines_each, lines_each // 2)
            slices += [(path.stem, lines, at) for at in starts]
    random.Random(1).shuffle(slices)
    return {
        f"part{n // 25}/{stem}_{n}.py": "".join(lines[at : at + lines_each])
        for n in range(count)
        for stem, lines, at in [slices[n % len(slices)]]
    }


def write(files: dict[str, str], root: Path) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if not (root / name).exists() or (root / name).read_text() != text:
            (root / name).write_text(text)
    return root


def _sources(root: Path) -> dict[str, str]:
    paths = (p for p in sorted(root.rglob("*")) if p.suffix in _SUFFIXES and p.is_file())
    return {p.relative_to(root).as_posix(): p.read_text(errors="replace") for p in paths}
