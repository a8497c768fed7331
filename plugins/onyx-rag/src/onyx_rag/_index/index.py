"""The index of words, kept in step with the project."""

import threading
import time
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from attrs import evolve

from onyx_kernel import Host, Onyx, Turn
from onyx_rag._index.corpus import Corpus, contents
from onyx_rag._index.entry import Entry
from onyx_rag._index.scan import Limits, Scan, files, text_of, unsaved_entries
from onyx_rag._index.signature import lacking
from onyx_rag._index.snapshot import Snapshot
from onyx_rag._index.watcher import Watcher
from onyx_rag._settings import MAX_EMBEDDED_FILES, WATCH
from onyx_rag._text.chunks import fingerprint, keys_of

_FILES_PER_SAVE, _FILES_PER_PARSE = 1000, 50
_POLL_SECONDS = 0.05


class Index:
    """It stores the project as it is on disk. Other views are held in memory."""

    def __init__(
        self, onyx: Onyx, snapshot: Snapshot, notices: Host, on_hidden: Callable[[Corpus], None]
    ) -> None:
        """`on_hidden` is given what is left when a file that was indexed has been hidden."""
        self._on_hidden = on_hidden
        self._onyx = onyx
        self._snapshot = snapshot
        self._notices = notices
        self._watcher = Watcher(onyx.workspace.root)
        self._scanning = threading.Lock()
        self._scanned: Limits | None = None
        self._corpus = self._unchecked = self._view_corpus = Corpus({})
        self._view_entries: dict[str, Entry] = {}
        self.is_long_lived = False
        self.warnings: list[str] = []
        self.not_text = 0

    @property
    def is_watching(self) -> bool:
        return self._watcher.is_working

    def ready(self) -> Corpus:
        """What has been indexed so far, which may be out of date."""
        if self._scanned:
            return self._corpus
        self._unchecked = corpus = _corpus_of(dict(self._entries), self._corpus, self._unchecked)
        return corpus

    def refresh(self, turn: Turn, patience: float = float("inf")) -> bool:
        """Catch up with the disk. False if `patience` seconds were not enough."""
        deadline = time.monotonic() + patience
        while not self._scanning.acquire(timeout=_POLL_SECONDS):
            turn.cancellation.check()
            if time.monotonic() > deadline:
                return False
        try:
            limits = Limits.of(self._onyx)
            if not self._watcher.is_quiet() or limits != self._scanned:
                self._scanned = None
                self._scan(turn, limits, deadline)
            return self._scanned is not None
        finally:
            self._scanning.release()

    def expire(self) -> None:
        """For a change that the watcher cannot see, as to rules that lie outside the project."""
        self._scanned = None

    def in_view(self, turn: Turn) -> Corpus:
        """For a worktree, or unsaved edits. Only the files that differ are indexed again."""
        view, limits = turn.workspace, Limits.of(self._onyx)
        known, own = ChainMap(self._view_entries, self._entries), {}
        is_here = view.root == self._onyx.workspace.root
        for path, entry in (unsaved_entries if is_here else Scan)(view, limits, known):
            turn.cancellation.check()
            own[path] = entry
        if is_here and not own:
            return self.ready()
        self._view_entries, entries = own, self._entries | own if is_here else own
        self._view_corpus = corpus = _corpus_of(entries, self._corpus, self._view_corpus)
        return corpus

    def without(self, texts: Sequence[str]) -> dict[str, str]:
        """See `TextIndex`. It waits for no scan, since each entry holds for its own stamp."""
        lacks = lacking(texts)
        return {
            path: entry.stamp
            for path, entry in self._entries.copy().items()
            if entry.stamp and entry.signature and lacks(entry.signature)
        }

    def for_vectors(self, turn: Turn) -> Corpus:
        """Cut the files that are to have vectors into chunks. A search can get in meanwhile."""
        most, entries = self._onyx.settings[MAX_EMBEDDED_FILES], self._entries.copy()
        # A scan leaves them shallowest first.
        chosen = islice((path for path, entry in entries.items() if entry.terms), most)
        waiting = [path for path in chosen if not entries[path].keys]
        if not waiting:
            return self.ready()
        with turn.host.progress("Parsing") as report:
            for start in range(0, len(waiting), _FILES_PER_PARSE):
                turn.cancellation.check()
                self._add_keys(waiting[start : start + _FILES_PER_PARSE])
                report(start, len(waiting))
        with self._scanning:
            self._corpus = self._unchecked = _corpus_of(self._entries, self._corpus)
        return self.ready()

    def clear(self) -> None:
        with self._scanning:
            self._watcher.close()
            self._snapshot.clear()
            self._entries, self._view_entries, self._scanned = {}, {}, None
            self._corpus = self._unchecked = self._view_corpus = Corpus({})

    def close(self) -> None:
        with self._scanning:
            self._watcher.close()

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return self._snapshot.load()

    def _add_keys(self, paths: list[str]) -> None:
        texts = {path: text_of(self._onyx.workspace, path) or "" for path in paths}
        keys = {path: keys_of(path, text) for path, text in texts.items()}
        with self._scanning:
            changed = {
                path: evolve(entry, keys=keys[path])
                for path, text in texts.items()
                if (entry := self._entries.get(path)) and entry.digest == fingerprint(text)
            }
            self._entries.update(changed)
            self._snapshot.save(changed)

    def _scan(self, turn: Turn, limits: Limits, deadline: float) -> None:
        entries = self._entries
        seen: dict[str, Entry] = {}
        unsaved: dict[str, Entry] = {}
        scan = Scan(self._onyx.workspace, limits, entries)
        try:
            with turn.host.progress("Indexing") as report:
                for path, entry in scan:
                    seen[path], known = entry, entries.get(path)
                    if entry is known or entry == known:
                        continue
                    entries[path] = unsaved[path] = entry
                    if len(unsaved) >= _FILES_PER_SAVE:
                        self._snapshot.save(unsaved)
                        unsaved.clear()
                    report(len(seen), len(scan.files))
                    turn.cancellation.check()
                    if time.monotonic() > deadline:
                        return
        finally:
            self._snapshot.save(unsaved)
        removed = entries.keys() - seen.keys()
        self._snapshot.save({}, removed)
        self._entries = seen
        self._corpus = self._unchecked = _corpus_of(self._entries, self._corpus, self._unchecked)
        if not all(map(self._onyx.workspace.is_visible, removed)):
            self._on_hidden(self._corpus)
        self._scanned = limits
        self._announce(scan)
        if self.is_long_lived and self._onyx.settings[WATCH]:
            self._watcher.follow(scan.folders)
        else:
            self._watcher.close()

    def _announce(self, scan: Scan) -> None:
        self.warnings, self.not_text = scan.warnings(), scan.not_text
        skipped = f", {scan.skipped:,} skipped" if scan.skipped else ""
        self._snapshot.set_note("files", files(len(self._corpus.paths)) + skipped)
        if self._snapshot.set_note("warnings", " ".join(self.warnings)):
            for warning in self.warnings:
                self._notices.notify(warning)


def _corpus_of(entries: Mapping[str, Entry], *built: Corpus) -> Corpus:
    wanted = contents(entries)
    return next((corpus for corpus in built if corpus.contents == wanted), None) or Corpus(entries)
