"""Searches. The index says where to look, and the text comes from the turn's view."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from onyx_kernel import Cancellation, Cancelled, Onyx, OnyxError, Passage, Refused, Turn
from onyx_rag._background import Background
from onyx_rag._embedding.active import ActiveModel
from onyx_rag._index.corpus import Corpus
from onyx_rag._index.index import Index
from onyx_rag._index.ranking import Counted, Ranking
from onyx_rag._index.scan import text_of
from onyx_rag._index.snapshot import Snapshot
from onyx_rag._notices import Notices
from onyx_rag._relevance import worth_sending
from onyx_rag._settings import ENABLED
from onyx_rag._text.chunks import chunks_of
from onyx_rag._text.questions import Need

_LONGEST_QUERY = 4000
_SPARE_FILES = 20
_SECONDS_TO_WAIT_IN_CHAT = 4
_PATH_FILTER = re.compile(r'(?<!\S)path:(?:"([^"]+)"|(\S+))')


class Searcher:
    def __init__(self, onyx: Onyx, snapshot: Snapshot, notices: Notices) -> None:
        self._onyx = onyx
        self._model = ActiveModel(onyx, snapshot, notices)
        self.index = Index(onyx, snapshot, notices, self._forget_hidden)
        self._notices = notices
        self._background = Background(onyx, self.index, self._model, notices)
        self._chunks = lru_cache(64)(_counted_chunks)
        self._first_turn: Cancellation | None = None
        self._failed_model: object = None

    def search(
        self,
        query: str,
        turn: Turn,
        *,
        limit: int = 5,
        wait: bool = True,
        besides: Collection[str] = (),
    ) -> list[Passage]:
        """`path:NAME` in the query keeps to that file or folder."""
        if not self._is_on(turn):
            return []
        query = query[:_LONGEST_QUERY]
        named = ((m[1] or m[2]).replace("\\", "/") for m in _PATH_FILTER.finditer(query))
        within = [path.removeprefix("./").rstrip("/") for path in named]
        query = _PATH_FILTER.sub("", query)
        ranking = self._ranking(query, turn) if wait else Ranking(self.index.ready(), query, None)
        return self._passages(ranking, turn, limit, within, besides)

    def relevant(
        self, question: str, need: Need, turn: Turn, limit: int, besides: Collection[str]
    ) -> list[Passage]:
        """The best passage and snippets of its rivals. Nothing, if the project has no bearing."""
        if not self._is_on(turn):
            return []
        ranking = self._ranking(question, turn)
        found = self._passages(ranking, turn, limit, (), besides)
        return worth_sending(found, question, need, ranking)

    def without(self, texts: Sequence[str]) -> Mapping[str, str]:
        return self.index.without(texts)

    def keep_fresh(self) -> None:
        """For a long-lived front end: fetch the model, and index in the background from now on."""
        if self._onyx.workspace.is_project:
            self._background.start(download=True)

    def note_turn(self, turn: Turn) -> None:
        """A second turn shows that this process is long-lived, even if nobody has said so."""
        self._first_turn = self._first_turn or turn.cancellation
        if turn.cancellation is not self._first_turn:
            self._background.start(download=False)

    def update(self, turn: Turn, *, afresh: bool = False) -> tuple[Corpus, int | None]:
        """Bring everything up to date. Also gives how many chunks were embedded, if any can be."""
        self.require_project(turn)
        with self._background.paused(), self._telling(turn):
            if afresh:
                self.clear()
            self.index.refresh(turn)
            for warning in self.index.warnings:
                self._notices.notify(warning)
            self._notices.deliver(turn.host)
            if (corpus := self.index.ready()).paths:
                self._model.download(turn)
            dense, self._failed_model = self._model.dense(), None
            corpus = self.index.for_vectors(turn) if dense else corpus
            return corpus, dense.fill(corpus, turn) if dense else None

    def require_project(self, turn: Turn) -> None:
        if not self._is_on(turn):
            raise Refused(
                f"{turn.workspace.root} is not a project, so Onyx does not index it."
                " Start Onyx in a project's folder."
            )

    def clear(self) -> None:
        """The background stays stopped until the next question, or it would fill up at once."""
        self._background.stop()
        self._model.close()
        self.index.clear()

    def close(self) -> None:
        self._background.stop()
        self._model.close()
        self.index.close()

    def _ranking(self, query: str, turn: Turn) -> Ranking:
        dense = near = None
        patience = _SECONDS_TO_WAIT_IN_CHAT if turn.session else float("inf")
        with self._telling(turn):
            with self._or_by_words_only():
                found = self._model.dense()
                dense = (
                    found if found and found is not self._failed_model and found.warm_up() else None
                )
            if self.index.refresh(turn, patience):
                corpus = self.index.in_view(turn)
            else:
                corpus = self.index.ready()
                turn.host.notify(
                    "Only part of the project is indexed so far. `onyx index` does the rest."
                )
            if dense:
                with self._or_by_words_only(dense):
                    near = dense.nearness(corpus, query, turn)
        return Ranking(corpus, query, near)

    def _passages(
        self,
        ranking: Ranking,
        turn: Turn,
        limit: int,
        within: Collection[str],
        besides: Collection[str],
    ) -> list[Passage]:
        """The index ranks files. Only the best are read and cut into chunks."""
        passages: list[Passage] = []
        files, top = (found for found in ranking.files(within) if found[0] not in besides), 0.0
        for path, score in islice(files, limit + _SPARE_FILES):
            turn.cancellation.check()
            if len(passages) >= limit and passages[-1].score >= score / top:
                break
            text = text_of(turn.workspace, path)
            if text is None or turn.workspace.is_ignored(path):
                self.index.expire()
            elif chunks := ranking.chunks(path, self._chunks(path, text)):
                top = top or score
                by_line = {c.start_line: (c, share) for c, share in reversed(chunks)}
                passages += [
                    Passage(path, c.start_line, c.end_line, c.text, share * score / top, c.symbol)
                    for c, share in by_line.values()
                ]
                passages = sorted(passages, key=lambda passage: -passage.score)[:limit]
        return passages

    def _forget_hidden(self, left: Corpus) -> None:
        self._chunks.cache_clear()
        self._model.keep_only(left)

    def _is_on(self, turn: Turn) -> bool:
        """False in a folder that is no project."""
        turn.workspace.is_visible(".")  # Raises under the kill switch.
        if not self._onyx.settings[ENABLED]:
            raise Refused(f"The index is off: {ENABLED.key} is false.")
        return self._onyx.workspace.is_project

    @contextmanager
    def _telling(self, turn: Turn) -> Iterator[None]:
        try:
            yield
        finally:
            self._notices.deliver(turn.host)

    @contextmanager
    def _or_by_words_only(self, model: object = None) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except OnyxError as error:
            self._failed_model = model
            self._notices.notify(f"Search goes by words only. {error}")


def _counted_chunks(path: str, text: str) -> list[Counted]:
    return [Counted.of(chunk) for chunk in chunks_of(path, text)]
