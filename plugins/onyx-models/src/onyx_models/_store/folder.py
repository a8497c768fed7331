"""The models folder. It names files relative to itself, so it can be carried to another machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from attrs import define, field

from onyx_kernel import Onyx, StoredFile
from onyx_models._settings import MODELS_PATH


@define
class _Manifest:
    default: str | None = None
    sha256: dict[str, str] = field(factory=dict)


class ModelsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = StoredFile(path / "models.json", _Manifest)

    @classmethod
    def of(cls, onyx: Onyx) -> Self:
        chosen = onyx.settings[MODELS_PATH]
        return cls(
            onyx.workspace.root / Path(chosen).expanduser() if chosen else onyx.home / "models"
        )

    def default(self) -> str | None:
        """The catalog model that first use settled on."""
        return self._read().default

    def sha256(self, name: str) -> str | None:
        """The hash that the file had when it was added."""
        return self._read().sha256.get(name)

    def remember_default(self, name: str) -> None:
        with self._editing() as manifest:
            manifest.default = name

    def add(self, finished: Path, name: str, sha256: str) -> None:
        """A file gets its real name last, so half a model is never taken for one."""
        with self._editing() as manifest:
            manifest.sha256[name] = sha256
        finished.replace(self.path / name)

    def _read(self) -> _Manifest:
        return self._manifest.read() or _Manifest()

    @contextmanager
    def _editing(self) -> Iterator[_Manifest]:
        with self._manifest.locked():
            manifest = self._read()
            yield manifest
            self._manifest.write(manifest)
