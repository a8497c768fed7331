"""The uncommitted changes, which travel with a question."""

from onyx_chat._git import diff
from onyx_chat._git.repository import Repository, is_repository
from onyx_chat._project import settings
from onyx_kernel import Context, Onyx, Prompt, Turn

_SOURCE = "Uncommitted changes (git diff)"
_PRIORITY = 45
_MOST_SECONDS = 5


def uncommitted_text(onyx: Onyx, turn: Turn) -> str:
    changes = diff.uncommitted(Repository(onyx, turn, _MOST_SECONDS))
    text = changes.text(onyx.settings[settings.GIT_DIFF_MAX_BYTES])
    return text.encode(errors="replace").decode().rstrip()


def ambient_diff(onyx: Onyx, prompt: Prompt) -> list[Context]:
    mode = onyx.settings[settings.GIT_DIFF_MODE]
    if mode == "off" or not is_repository(prompt.turn):
        return []
    text = uncommitted_text(onyx, prompt.turn)
    if not text or (mode == "auto" and _was_last_sent(onyx, text, prompt)):
        return []
    return [Context(_SOURCE, text, priority=_PRIORITY)]


def _was_last_sent(onyx: Onyx, text: str, prompt: Prompt) -> bool:
    asked = (message.text for message in reversed(prompt.history) if message.role == "user")
    sent = next((question for question in asked if f"{_SOURCE}:\n" in question), None)
    return sent is not None and f"```\n{onyx.redact([text], prompt.turn)[0]}\n```" in sent
