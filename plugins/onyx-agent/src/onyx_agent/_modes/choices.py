"""What each session has chosen. It is kept apart from the session, so no import can bring it."""

from attrs import field, frozen

from onyx_kernel import Onyx, StoredFile

_MOST_SESSIONS = 500


@frozen
class Choice:
    mode: str | None = None
    worktree: str | None = None
    """The id of the worktree that the session works in."""


@frozen
class _Choices:
    sessions: dict[str, Choice] = field(factory=dict)


def choice_of(onyx: Onyx, session: str | None) -> Choice:
    stored = _file(onyx).read() if session else None
    return stored.sessions.get(session or "", Choice()) if stored else Choice()


def save_choice(onyx: Onyx, session: str, choice: Choice) -> None:
    file = _file(onyx)
    with file.locked():
        others = [
            pair for pair in (file.read() or _Choices()).sessions.items() if pair[0] != session
        ]
        file.write(_Choices(dict([*others, (session, choice)][-_MOST_SESSIONS:])))


def _file(onyx: Onyx) -> StoredFile[_Choices]:
    return StoredFile(onyx.project_home / "modes.json", _Choices)
