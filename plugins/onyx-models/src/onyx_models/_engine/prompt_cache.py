"""What the model has read, kept on disk, so that the next process need not read it again."""

import hashlib
import os
import struct
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import llama_cpp as llama

from onyx_models._engine.cache_folder import NO_SESSION, CacheFolder
from onyx_models._engine.checkpoints import shared_length
from onyx_models._engine.loader import on_gpu
from onyx_models._engine.messages import EngineError, Options
from onyx_models._engine.sequence import Sequence

_WORTHWHILE_TOKENS = 128
_COSTLY_TOKENS = 1024
_HEADER = struct.Struct("8xI")  # llama.cpp's magic and version, then the number of tokens.
_COUNT = struct.Struct("B")
_INDEXED = struct.Struct("QQ")


@dataclass(frozen=True)
class _Entry:
    path: Path
    tokens: list[int]
    checkpoints: dict[int, int]
    """The size of each, by its position."""


class PromptCache:
    """It only saves time, so no failure of it is an error.

    A file, `OWNER-MODEL-CHECKSUM.kv`, holds llama.cpp's state, the checkpoints, an index of them
    and their count.
    """

    def __init__(self, options: Options, sequence: Sequence) -> None:
        self._folder = CacheFolder(Path(options["cache_folder"]))
        self._limit = options["cache_bytes"]
        self._sequence = sequence
        self._owner, self._since = NO_SESSION, self._folder.mark()
        """Whose text the sequence holds, and since when."""
        self._next_owner, self._next_is_draft = NO_SESSION, False
        self._asked: list[int] | None = None
        """While the sequence holds a draft, what it held before."""
        file = os.stat(options["path"])
        kind = options["flash_attention"], options["quantised_cache"], on_gpu(options)
        layout = llama.__version__, sequence.window, kind
        identity = file.st_ino, file.st_size, file.st_mtime_ns, layout
        self._model = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def expect(self, owner: str, *, is_draft: bool) -> None:
        """Say whose the next prompt is. A draft is in no session yet, so it is never saved."""
        self._next_owner, self._next_is_draft = owner, is_draft

    def prepare_for(self, prompt: list[int]) -> None:
        """Save what `prompt` would push out, and bring back the longest saved start of it."""
        sequence, now = self._sequence, self._folder.mark()
        self.forget()
        if len(sequence.tokens) - shared_length(sequence.tokens, prompt) >= _COSTLY_TOKENS:
            self.save()
        if not self._next_is_draft:
            self._asked = None
        elif self._asked is None or self._owner != self._next_owner:
            self._asked = list(sequence.tokens) if self._owner == self._next_owner else []
        self._owner, self._since = self._next_owner, now
        held = sequence.reusable(prompt)
        if len(prompt) - held < _WORTHWHILE_TOKENS:
            return
        matches = [(self._reusable(entry, prompt), entry) for entry in self._entries()]
        for length, entry in sorted(matches, key=lambda match: -match[0]):
            if length - held < _WORTHWHILE_TOKENS or self._restore(entry):
                return

    def forget(self) -> None:
        """Wipe the sequence, if its session has been deleted since it was read."""
        if self.is_forgotten():
            self._sequence.clear(wipe=True)

    def save(self) -> None:
        self.forget()
        tokens, entries = self._sequence.tokens, list(self._entries())
        if self._asked is not None:
            tokens = tokens[: shared_length(tokens, self._asked)]
        saved = max((self._reusable(entry, tokens) for entry in entries), default=0)
        is_worthwhile = len(tokens) - saved >= _WORTHWHILE_TOKENS
        with suppress(OSError, EngineError):
            if is_worthwhile:
                self._sequence.wake()
                if len(tokens) < len(self._sequence.tokens):
                    self._sequence.keep_prefix_of([*tokens, 0])
            if is_worthwhile and self._sequence.state_size() <= self._limit and self._write():
                for entry in entries:
                    if len(entry.tokens) - shared_length(entry.tokens, tokens) < _WORTHWHILE_TOKENS:
                        entry.path.unlink(missing_ok=True)
            self._evict()

    def is_forgotten(self) -> bool:
        return self._folder.has_forgotten(self._owner, self._since)

    def _reusable(self, entry: _Entry, prompt: list[int]) -> int:
        return self._sequence.reusable_from(entry.tokens, entry.checkpoints, prompt)

    def _write(self) -> bool:
        self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._folder.path / f"{self._owner}-{os.urandom(6).hex()}.tmp"
        checkpoints, is_written = self._sequence.checkpoints, False
        try:
            path.touch(mode=0o600)
            if self._sequence.save(path):
                with path.open("ab") as file:
                    file.writelines(checkpoints.values())
                    file.writelines(_INDEXED.pack(at, len(d)) for at, d in checkpoints.items())
                    file.write(_COUNT.pack(len(checkpoints)))
                path = path.replace(path.with_name(f"{self._owner}-{self._ending_for(path)}"))
                # Asked again, since a deletion may have passed while the file was written.
                is_written = not self.is_forgotten()
        finally:
            if not is_written:
                path.unlink(missing_ok=True)
        return is_written

    def _restore(self, entry: _Entry) -> bool:
        path, sizes = entry.path, entry.checkpoints
        with suppress(OSError):
            is_whole = path.name.endswith(self._ending_for(path))
            if is_whole and self._sequence.load(path, len(entry.tokens)):
                with path.open("rb") as file:
                    index = len(sizes) * _INDEXED.size + _COUNT.size
                    file.seek(-sum(sizes.values()) - index, os.SEEK_END)
                    self._sequence.checkpoints = {
                        at: bytearray(file.read(size)) for at, size in sizes.items()
                    }
                os.utime(path)
                return True
            path.unlink()
        return False

    def _entries(self) -> Iterator[_Entry]:
        for path in self._folder.path.glob(f"*-{self._model}-*.kv") if self._limit else ():
            with suppress(OSError, EOFError, ValueError, struct.error), path.open("rb") as file:
                (count,) = _HEADER.unpack(file.read(_HEADER.size))
                tokens = array("i")
                tokens.fromfile(file, min(count, self._sequence.window))
                file.seek(-_COUNT.size, os.SEEK_END)
                index = _COUNT.unpack(file.read())[0] * _INDEXED.size
                file.seek(-index - _COUNT.size, os.SEEK_END)
                yield _Entry(path, tokens.tolist(), dict(_INDEXED.iter_unpack(file.read(index))))

    def _evict(self) -> None:
        """The least recently used go first, whatever their model, and so do crashed drafts."""
        files = [(path.stat(), path) for path in self._folder.path.iterdir()]
        total = 0
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            if (total := total + stat.st_size) > self._limit:
                path.unlink(missing_ok=True)

    def _ending_for(self, path: Path) -> str:
        checksum = 0
        with path.open("rb") as file:
            for block in iter(partial(file.read, 1 << 20), b""):
                checksum = zlib.crc32(block, checksum)
        return f"{self._model}-{checksum:08x}.kv"
