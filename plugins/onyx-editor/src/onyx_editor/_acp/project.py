"""One folder's Onyx, which all its sessions share, and with it the loaded model."""

from collections.abc import Callable
from pathlib import Path

from attrs import define, field

from onyx_editor._editor_onyx import EditorOnyx
from onyx_kernel import Host, OnyxError

_MOST_NOTICES = 50


@define
class Backlog(Host):
    """The protocol has no place for a notice between prompts, so each waits for the next."""

    _notices: dict[str, None] = field(factory=dict)

    def notify(self, message: str) -> None:
        if len(self._notices) < _MOST_NOTICES:
            self._notices[message] = None

    def deliver(self, host: Host) -> None:
        notices, self._notices = self._notices, {}
        for notice in list(notices):
            host.notify(notice)


class Project:
    def __init__(self, build: Callable[..., EditorOnyx], folder: Path) -> None:
        self.backlog = Backlog()
        self.onyx = build(folder, host=self.backlog)
        if "say" not in self.onyx.commands():
            self.onyx.close()
            raise OnyxError("`onyx acp` needs the plugin onyx-chat. Install or enable it.")
        self.onyx.scoped(self.onyx.settle_in)()
