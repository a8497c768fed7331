"""Builds prompts that begin as the one before did, so that the engine's cache holds."""

import threading
import time

from attrs import evolve, frozen

from onyx_fim import _related, _settings
from onyx_fim._settings import is_allowed
from onyx_fim._speed import USUAL_SIZE, Speedometer
from onyx_fim._templates import Gap, Snippet, render
from onyx_fim._window import Window, place
from onyx_kernel import Buffer, Control, Model, Onyx, RawPrompt, Turn

_MARGIN = 4000
_MOST_OPEN = 12
_RELATED_SHARE = 0.5
_RELATED_SECONDS = 120
_SMALLEST_WINDOW = 40


@frozen
class _Shared:
    """What the prompts for one file share."""

    path: str = ""
    window: Window | None = None
    related: tuple[Snippet, ...] = ()
    gathered_at: float | None = None


class Prompter:
    def __init__(self, onyx: Onyx) -> None:
        self._onyx = onyx
        self._lock = threading.Lock()
        self._open: dict[str, Buffer] = {}
        self._shared = _Shared()
        self._size = USUAL_SIZE
        self.speed = Speedometer()

    def note_open(self, buffer: Buffer) -> None:
        with self._lock:
            self._open.pop(buffer.path, None)
            self._open[buffer.path] = buffer
            if len(self._open) > _MOST_OPEN:
                del self._open[next(iter(self._open))]

    def note_closed(self, path: str) -> None:
        with self._lock:
            self._open.pop(path, None)
            if self._shared.path == path:
                self._shared = _Shared()

    def gather(self, buffer: Buffer, turn: Turn, *, search: bool) -> None:
        """Choose what to show of other files: once for a file, and now and then after a jump."""
        onyx, shared = self._onyx, self._shared_for(buffer)
        size = onyx.settings[_settings.WINDOW] or self._size
        if shared.gathered_at is not None:
            holds = place(buffer.text, buffer.cursor, size, shared.window).starts_like(
                shared.window
            )
            if not search or holds or time.monotonic() - shared.gathered_at < _RELATED_SECONDS:
                return
        if not onyx.settings[_settings.CROSS_FILE] or not onyx.workspace.is_project:
            return
        with self._lock:
            self._open = {path: b for path, b in self._open.items() if is_allowed(onyx, path)}
            others = [other for other in reversed(self._open.values()) if other.path != buffer.path]
        named = [evolve(other, path=self._name(other.path)) for other in others]
        budget = int(size * _RELATED_SHARE)
        related = _related.outlines(buffer, named, budget)
        if search:
            related += _related.retrieved(onyx, buffer, turn, budget // 2 if related else budget)
        self._share(buffer, related=tuple(related), gathered_at=time.monotonic())

    def prompt(self, buffer: Buffer, turn: Turn, model: Model) -> RawPrompt | None:
        """`None` if the cursor is inside a secret."""
        onyx, shared = self._onyx, self._shared_for(buffer)
        self._size = self.speed.window_size(model.name)
        size, earlier = onyx.settings[_settings.WINDOW] or self._size, shared.window
        template = _settings.template_for(onyx, model)
        max_tokens = min(onyx.settings[_settings.MAX_TOKENS], model.window // 2)
        related = [e for e in shared.related if is_allowed(onyx, e.path, _settings.CROSS_FILE)]
        if len(related) < len(shared.related):
            self._share(buffer, related=tuple(related))
        while True:
            window = place(buffer.text, buffer.cursor, size, earlier)
            if (gap := _redacted_gap(onyx, buffer.text, window, turn)) is None:
                return None
            parts = render(
                template, gap, self._name(buffer.path), related, onyx.workspace.root.name
            )
            if size < _SMALLEST_WINDOW or self._fits(parts, model.window - max_tokens, turn):
                break
            if not related:
                size, earlier = min(size, window.size) // 2, None
            related = []
        self._share(buffer, window=window)
        return RawPrompt(
            parts or ("\n",),
            turn,
            max_tokens=max_tokens,
            temperature=onyx.settings[_settings.TEMPERATURE],
            min_confidence=onyx.settings[_settings.CONFIDENCE],
            stop=(*template.ends, *template.tokens),
        )

    def _fits(self, parts: tuple[str | Control, ...], room: int, turn: Turn) -> bool:
        text = "".join(part if isinstance(part, str) else part.spelling for part in parts)
        # No token is shorter than a byte, which usually spares asking the engine.
        if len(text.encode(errors="replace")) < room:
            return True
        return self._onyx.count_tokens(text, turn, "completion") + 2 * len(parts) + 8 < room

    def _shared_for(self, buffer: Buffer) -> _Shared:
        shared = self._shared
        return shared if shared.path == buffer.path else _Shared(buffer.path)

    def _share(self, buffer: Buffer, **changes: object) -> None:
        with self._lock:
            self._shared = evolve(self._shared_for(buffer), **changes)  # type: ignore[arg-type]

    def _name(self, path: str) -> str:
        return self._onyx.workspace.locate(path)


def _redacted_gap(onyx: Onyx, text: str, window: Window, turn: Turn) -> Gap | None:
    """The window as the guards leave it, or `None` if the cursor is inside a secret.

    None of its cuts may split a secret, and so hide it from them.
    """
    gap = window.gap
    around = text[max(0, window.start - _MARGIN) : window.end + _MARGIN]
    (whole,) = onyx.redact([around], turn)
    if whole == around:
        return gap
    gap = evolve(gap, suffix=text[window.cursor : window.end])  # A closing quote may mark one.
    # Each is redacted alone. Where that differs from the whole, it holds part of a secret.
    before, prefix, suffix = (
        onyx.redact([part], turn)[0] for part in (gap.prefix + gap.typed, gap.prefix, gap.suffix)
    )
    upper, lower = before.split("\n"), suffix.split("\n")
    while len(upper) > 1 and "\n".join(upper) not in whole:
        del upper[0]
    while len(lower) > 1 and "\n".join(lower) not in whole:
        del lower[-1]
    kept, suffix = "\n".join(upper), "\n".join(lower)
    if kept + suffix not in whole:
        return None
    prefix = prefix if kept.startswith(prefix) else kept
    return Gap(prefix, kept[len(prefix) :], suffix)
