from types import SimpleNamespace

import pytest

from onyx_airgap import plugin
from onyx_airgap._gap import door, settings
from onyx_kernel import Launch, hookimpl


@pytest.fixture
def layers(scratch):
    """Makes the plugin with only some of its layers. Its `blocks` are what it logged."""
    scratch.installed = ["onyx-sandbox"]

    def make(*names):
        blocks = []

        @hookimpl
        def register_settings():
            return plugin.register_settings() if "audit hook" in names else settings.ALL

        @hookimpl
        def on_egress(onyx, egress):
            if isinstance(egress, Launch):
                return door.confine(onyx, egress) if "sandbox" in names else None
            return door.judge(onyx, egress) if "door" in names else None

        @hookimpl
        def on_event(event):
            if event.kind == "blocked":
                blocks.append(event)

        @hookimpl
        def register_commands():
            return [plugin.airgap]

        return _Plugin(
            blocks=blocks,
            register_settings=register_settings,
            on_egress=on_egress,
            on_event=on_event,
            register_commands=register_commands,
        )

    return make


class _Plugin(SimpleNamespace):
    __hash__ = object.__hash__
