"""Writes docs/reference/, tests/public_interface.json and the extension's generated files."""

import argparse
import json
import runpy
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import _interface
import _references
from _interface import SNAPSHOT

from onyx_kernel import Onyx

ROOT = Path(__file__).parent.parent


@contextmanager
def first_party() -> Iterator[Onyx]:
    """An Onyx with this repository's plugins, and nobody's settings."""
    names = {path.parent.name for path in ROOT.glob("plugins/*/pyproject.toml")}
    with tempfile.TemporaryDirectory() as empty, Onyx(empty, home=empty, installed=names) as onyx:
        if missing := names - {plugin.name for plugin in onyx._plugins.working()}:
            raise RuntimeError(f"Not loaded: {', '.join(sorted(missing))}. See `onyx doctor`.")
        yield onyx


def generated(onyx: Onyx) -> dict[Path, str]:
    pages = {ROOT / "docs/reference" / name: text for name, text in _references.pages(onyx).items()}
    return pages | {SNAPSHOT: json.dumps(_interface.promises(onyx), indent=0) + "\n"}


def broken(onyx: Onyx) -> list[str]:
    return _interface.broken(json.loads(SNAPSHOT.read_bytes()), _interface.promises(onyx))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--breaking", action="store_true", help="record removals and incompatible changes too"
    )
    is_deliberate = parser.parse_args().breaking
    with first_party() as onyx:
        if not is_deliberate and (faults := broken(onyx)):
            sys.exit("\n".join([*faults, "Nothing was written. Undo this, or pass --breaking."]))
        for path, text in generated(onyx).items():
            path.write_text(text, encoding="utf-8", newline="\n")
    runpy.run_path(str(ROOT / "editors" / "generate.py"), run_name="__main__")


if __name__ == "__main__":
    main()
