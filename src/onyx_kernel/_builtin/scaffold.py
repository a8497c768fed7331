"""The package that `onyx plugins new` writes."""

import keyword
import re
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from string import Template

from onyx_kernel import OnyxError

_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_LONGEST_NAME = 64
_FILES = {
    "pyproject.toml": """\
[project]
name = "$name"
version = "0.1.0"
requires-python = ">=3.11"
# Onyx checks this before it imports the plugin.
dependencies = ["onyx-kernel>=$kernel"]

[project.entry-points.onyx]
$name = "$module"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[tool.pytest.ini_options]
pythonpath = ["src"]
""",
    "src/$module/__init__.py": '''\
"""Adds a rule to the prompt of every turn."""

from onyx_kernel import Context, Prompt, Purpose, hookimpl


@hookimpl
def on_prompt(prompt: Prompt) -> None:
    if prompt.purpose is Purpose.TURN:
        prompt.context.append(Context("$name", "Keep answers short.", stable=True))
''',
    "tests/test_$module.py": """\
from onyx_kernel.testing import Scratch

import $module as plugin


def test_the_rule_reaches_the_model(tmp_path):
    with Scratch(tmp_path) as scratch:
        onyx = scratch.open(plugin)
        onyx.generate("Hello").read()
        assert "Keep answers short." in scratch.backend.last_prompt
""",
}


def create(parent: Path, typed: str) -> Path:
    """Returns the new folder. Its name is `typed` as a package index would spell it."""
    name = re.sub(r"[-_.]+", "-", typed.lower())
    module, folder = name.replace("-", "_"), parent / name
    if len(name) > _LONGEST_NAME or not _NAME.fullmatch(name):
        raise OnyxError(
            f"A plugin's name is up to {_LONGEST_NAME} ASCII letters, digits and hyphens,"
            " and starts with a letter, such as house-style."
        )
    if folder.exists():
        raise OnyxError(f"{folder} exists already. Choose another name.")
    if keyword.iskeyword(module) or find_spec(module):
        raise OnyxError(f"Python already has something called {module}. Choose another name.")
    words = {"name": name, "module": module, "kernel": version("onyx-kernel").partition("+")[0]}
    try:
        for pattern, text in _FILES.items():
            path = folder / Template(pattern).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), encoding="utf-8")
    except OSError as error:
        raise OnyxError(f"Could not write {folder}: {error.strerror}.") from error
    return folder
