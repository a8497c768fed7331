"""The primer: a snapshot of a project, stored so that every prompt starts with the same bytes."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import groupby

from attrs import evolve, frozen

from onyx_chat import _room
from onyx_chat._light import is_light
from onyx_chat._project import overview, symbols
from onyx_chat._project.overview import Line
from onyx_chat._project.symbols import Symbol
from onyx_kernel import Context, Excerpt, Model, Onyx, OnyxError, StoredFile, Turn, Workspace

# Above the history's, or a growing history would trim it, and change the prefix, at every turn.
PRIORITY = 70
_MOST_TOKENS, _LIGHT_TOKENS = 1500, 300
FULL_SIZE = _MOST_TOKENS * _room.CHARACTERS_PER_TOKEN
_SECTION_SHARE = 0.22
_MOST_FILES = 4000
_FEWEST_FILES = 200  # However busy the machine is.
_LISTING_SECONDS = 1.0
_FRESH_SECONDS = 24 * 3600
_TOLERATED_GROWTH = 0.1
_MAP_TITLE = "Main symbols:"


@frozen
class Primer:
    sections: dict[str, list[Line]]
    symbols: list[Symbol]
    source_count: int
    made_at: float

    def context(self, space: int) -> list[Context]:
        """At most `space` characters. Nothing, for an empty project."""
        parts: list[str] = []
        paths: list[str] = []
        for title, lines in self.sections.items():
            if kept := _room.lines_within(
                [line.text for line in lines], int(space * _SECTION_SHARE)
            ):
                parts.append("\n".join([f"{title}:", *kept]))
                paths += [path for line in lines[: len(kept)] for path in line.paths]
        chosen = _best(self.symbols, space - sum(len(part) + 2 for part in parts))
        if not (text := "\n\n".join([*parts, *[_map(chosen)] * bool(chosen)])):
            return []
        excerpts = tuple(map(Excerpt, dict.fromkeys([*paths, *(s.path for s in chosen)])))
        return [Context("Project primer", text, priority=PRIORITY, stable=True, excerpts=excerpts)]

    def limited_to(self, is_visible: Callable[[str], bool]) -> "Primer":
        sections = {
            title: [line for line in lines if all(map(is_visible, line.paths))]
            for title, lines in self.sections.items()
        }
        return evolve(
            self, sections=sections, symbols=[s for s in self.symbols if is_visible(s.path)]
        )


def size_for(model: Model) -> int:
    return _room.characters(model, 0.1, _LIGHT_TOKENS if is_light(model) else _MOST_TOKENS)


def load(onyx: Onyx, turn: Turn, *, may_renew: bool) -> Primer:
    """The stored primer. One is made if there is none, or if it is stale and `may_renew`."""
    with suppress(OnyxError):  # A file that it names may be gone.
        if (primer := stored(onyx, turn)) and not (may_renew and _is_stale(onyx, primer, turn)):
            return primer
    return renew(onyx, turn)


def stored(onyx: Onyx, turn: Turn) -> Primer | None:
    """What came from a file that has been hidden since leaves the store too."""
    file = _file(onyx)
    try:
        primer = file.read()
    except OnyxError:
        return None  # A damaged file holds nothing that cannot be made again.
    visible = primer and primer.limited_to(cache(turn.workspace.is_visible))
    if visible and visible != primer:
        try:
            file.write(visible)
        except OnyxError:
            file.path.unlink(missing_ok=True)
    return visible


def renew(onyx: Onyx, turn: Turn) -> Primer:
    if not turn.workspace.is_project:
        raise OnyxError(f"{turn.workspace.root} is not a project, so it has no primer.")
    with turn.host.progress("Reading the project"):
        files = _first_files(turn)
        sources = symbols.source_files(files)
        main = symbols.main_symbols(turn, sources)
    signatures = _storable(onyx, [symbol.signature for symbol in main])
    main = [evolve(symbol, signature=text) for symbol, text in zip(main, signatures, strict=True)]
    primer = Primer(_sections(onyx, turn.workspace, files), main, len(sources), time.time())
    with suppress(OnyxError):  # On a full disk it is made again for each question.
        _file(onyx).write(primer)
    return primer


def _file(onyx: Onyx) -> StoredFile[Primer]:
    return StoredFile(onyx.project_home / "primer.json", Primer)


def _first_files(turn: Turn) -> list[str]:
    files: list[str] = []
    deadline = time.monotonic() + _LISTING_SECONDS
    for path in turn.workspace.files():
        turn.cancellation.check()
        is_late = len(files) >= _FEWEST_FILES and time.monotonic() > deadline
        if len(files) == _MOST_FILES or is_late:
            break
        files.append(path)
    return files


def _sections(onyx: Onyx, workspace: Workspace, files: list[str]) -> dict[str, list[Line]]:
    sections = {
        "Layout": overview.layout(files),
        "README": overview.readme(workspace, files),
        "Manifests": overview.manifests(workspace, files),
    }
    texts = iter(_storable(onyx, [line.text for lines in sections.values() for line in lines]))
    return {
        title: [evolve(line, text=next(texts)) for line in lines]
        for title, lines in sections.items()
    }


def _storable(onyx: Onyx, texts: list[str]) -> list[str]:
    """In a turn of its own, since the primer outlives what one session agreed to send."""
    return onyx.redact(texts, Turn(workspace=onyx.workspace, host=onyx.host))


def _is_stale(onyx: Onyx, primer: Primer, turn: Turn) -> bool:
    if time.time() - primer.made_at > _FRESH_SECONDS:
        return True
    files, read = _first_files(turn), cache(turn.workspace.read)
    growth = abs(len(symbols.source_files(files)) - primer.source_count)
    return (
        growth > primer.source_count * _TOLERATED_GROWTH
        or primer.sections != _sections(onyx, turn.workspace, files)
        or not {symbol.path for symbol in primer.symbols} <= set(files)
        or any(symbol.name not in read(symbol.path) for symbol in primer.symbols)
    )


def _best(ranked: list[Symbol], space: int) -> list[Symbol]:
    chosen: list[Symbol] = []
    space -= len(_MAP_TITLE)
    for symbol in ranked:
        is_first = all(other.path != symbol.path for other in chosen)
        space -= len(symbol.signature) + 3 + is_first * (len(symbol.path) + 1)
        if space < 0:
            break
        chosen.append(symbol)
    return chosen


def _map(chosen: list[Symbol]) -> str:
    lines = [_MAP_TITLE]
    in_order = sorted(chosen, key=lambda symbol: (symbol.path, symbol.line))
    for path, group in groupby(in_order, lambda symbol: symbol.path):
        lines += [path, *(f"  {symbol.signature}" for symbol in group)]
    return "\n".join(lines)
