import json
from types import ModuleType

import pytest

from onyx_kernel import Prompt, hookimpl


@pytest.fixture
def plugin():
    """Makes a plugin out of functions, named by their hooks."""

    def make(**hooks):
        module = ModuleType("plugin")
        for name, function in hooks.items():
            marked = hasattr(function, "onyx_impl")
            setattr(module, name, function if marked else hookimpl(function))
        return module

    return make


@pytest.fixture
def raising():
    """Makes a hook that raises."""

    def make(error):
        def hook():
            raise error

        return hook

    return make


@pytest.fixture
def ask():
    def ask(onyx, question="Hello", **parts):
        return onyx.generate(Prompt(question, onyx.new_turn(), **parts))

    return ask


@pytest.fixture
def configure(scratch):
    """Writes the settings file of the `user`, of `vscode` or of the `project`."""
    paths = {
        "user": scratch.home / "settings.json",
        "vscode": scratch.root / ".vscode/settings.json",
        "project": scratch.root / ".onyx/settings.json",
    }

    def write(layer, values):
        paths[layer].parent.mkdir(exist_ok=True)
        paths[layer].write_bytes(values if type(values) is bytes else json.dumps(values).encode())
        return paths[layer]

    return write
