"""Whether the user trusts a project. The answer is kept outside it, where it cannot forge one."""

from pathlib import Path

from attrs import frozen

from onyx_kernel._storage import StoredFile


@frozen
class _Answer:
    root: str
    trusted: bool


class Trust:
    def __init__(self, project_home: Path, root: Path) -> None:
        self._file = StoredFile(project_home / "trust.json", _Answer)
        self._root = str(root)

    @property
    def granted(self) -> bool:
        return self._file.read() == _Answer(self._root, trusted=True)

    @property
    def answered(self) -> bool:
        return self._file.path.exists()

    def record(self, *, trusted: bool) -> None:
        self._file.write(_Answer(self._root, trusted))
