"""What the model has read, kept on disk, so that the next process need not read it again."""

import hashlib
import os
import struct
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import llama_cpp as llama

from onyx_models._engine.messages import Options
from onyx_models._engine.sequence import Sequence, shared_length

_WORTHWHILE_TOKENS = 128
_COSTLY_TOKENS = 1024
_HEADER = struct.Struct("8xI")  # llama.cpp's magic and version, then the number of tokens.


class PromptCache:
    """Files are named `MODEL-CHECKSUM.kv`. It only saves time, so no failure of it is an error."""

    def __init__(self, options: Options, sequence: Sequence) -> None:
        self._folder = Path(options["cache_folder"])
        self._limit = options["cache_bytes"]
        self._sequence = sequence
        file = os.stat(options["path"])
        layout = (sequence.window, options["flash_attention"], options["gpu_layers"])
        identity = (file.st_ino, file.st_size, file.st_mtime_ns, llama.__version__, layout)
        self._model = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def prepare_for(self, prompt: list[int]) -> None:
        """Save what `prompt` would push out, and bring back the longest saved start of it."""
        held = shared_length(self._sequence.tokens, prompt)
        if len(self._sequence.tokens) - held >= _COSTLY_TOKENS:
            self.save()
        if len(prompt) - held < _WORTHWHILE_TOKENS:
            return
        matches = [(shared_length(tokens, prompt), path) for path, tokens in self._entries()]
        for shared, path in sorted(matches, reverse=True):
            if shared - held < _WORTHWHILE_TOKENS or self._restore(path):
                return

    def save(self) -> None:
        tokens = self._sequence.tokens
        shared = [(shared_length(saved, tokens), saved, path) for path, saved in self._entries()]
        unsaved = len(tokens) - max((length for length, _, _ in shared), default=0)
        draft = self._folder / f"{os.urandom(6).hex()}.tmp"
        with suppress(OSError):
            if unsaved >= _WORTHWHILE_TOKENS and self._sequence.state_size() <= self._limit:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.touch(mode=0o600)
                if self._sequence.save(draft):
                    draft.replace(self._folder / self._name_for(draft))
                    for length, saved, path in shared:
                        if len(saved) - length < _WORTHWHILE_TOKENS:
                            path.unlink(missing_ok=True)
                draft.unlink(missing_ok=True)
            self._evict()

    def _restore(self, path: Path) -> bool:
        with suppress(OSError):
            if path.name == self._name_for(path) and self._sequence.load(path):
                os.utime(path)
                return True
            path.unlink()
        return False

    def _entries(self) -> Iterator[tuple[Path, list[int]]]:
        for path in self._folder.glob(f"{self._model}-*.kv") if self._limit else ():
            with suppress(OSError, EOFError, ValueError, struct.error), path.open("rb") as file:
                (count,) = _HEADER.unpack(file.read(_HEADER.size))
                tokens = array("i")
                tokens.fromfile(file, min(count, self._sequence.window))
                yield path, tokens.tolist()

    def _evict(self) -> None:
        """The least recently used go first, whatever their model, and so do crashed drafts."""
        files = [(path.stat(), path) for path in self._folder.iterdir()]
        total = 0
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if (total := total + stat.st_size) > self._limit:
                path.unlink(missing_ok=True)

    def _name_for(self, path: Path) -> str:
        checksum = 0
        with path.open("rb") as file:
            for block in iter(partial(file.read, 1 << 20), b""):
                checksum = zlib.crc32(block, checksum)
        return f"{self._model}-{checksum:08x}.kv"
