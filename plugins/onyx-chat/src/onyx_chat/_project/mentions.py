"""What a question attaches with `@`: files, lines, folders, images, symbols, and plugins' own."""

import base64
import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from attrs import evolve, frozen

from onyx_chat import _room
from onyx_chat._project import attachments, codebase, symbols
from onyx_chat._project.attachments import ATTACHED
from onyx_kernel import Cancelled, Context, Excerpt, Model, Onyx, OnyxError, Retriever, Turn

MAX_MENTIONS = 200
_MAX_WORDS_IN_A_PATH = 8
_MOST_LISTED = 200
_MOST_DEFINITIONS = 4
_MOST_COMPLETIONS = 50
_SECONDS_TO_FIND, _SECONDS_TO_COMPLETE = 10, 0.3
_MENTION = re.compile(r"""(?<![\w@./\\-])@(?:(["'`])([^\n]{1,1024}?)\1|(?=([^\s][^\n]{0,1024})))""")
_RANGE = r"(?::L?|#L)(\d{1,9})[-–]L?(\d{1,9})"  # noqa: RUF001 - as people type it
_CLOSERS = ".,;:!?)]}>\"'`*’”。，？！"  # noqa: RUF001
_SYMBOL = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::|#)[^\W\d][\w$]*)*")
_MEANT_AS_A_NAME = re.compile(r"[A-Z_/]|\.[^\W\d]")
_CODE_BLOCK = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_IMAGE_SUFFIXES = (".gif", ".jpeg", ".jpg", ".png", ".webp")
_IMAGE_TYPES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF....WEBP",
}


@frozen
class Mention:
    path: str
    exists: bool
    lines: tuple[int, int] | None = None
    word: str = ""
    """As it was typed, up to the first space, less the punctuation that follows."""
    offset: int = 0


def find_mentions(text: str, exists: Callable[[str], bool]) -> Iterator[Mention]:
    """Each `@` that starts a word, read as the longest path that exists."""
    for number, match in enumerate(_MENTION.finditer(text)):
        if number == MAX_MENTIONS:
            raise OnyxError(f"A question can hold {MAX_MENTIONS} @ mentions at most.")
        if match[2]:
            rest = match[2] + text[match.end() : match.end() + 24]
            readings, word = [match[2], re.split(_RANGE, match[2])[0]], match[2]
        else:
            rest = match[3].replace("\\ ", " ").replace("\\", "/")
            readings, word = _readings(rest), match[3].split()[0].rstrip(_CLOSERS)
        found = next(filter(exists, readings), None)
        numbers = re.match(_RANGE, rest[len(found) :]) if found else None
        first, last = sorted(map(int, numbers.groups())) if numbers else (0, 0)
        lines = (first, last) if numbers else None
        yield Mention(found or readings[-1], found is not None, lines, word, match.start())


def mentioned(onyx: Onyx, turn: Turn, question: str, given: Collection[str] = ()) -> list[Context]:
    """Paths are looked for where Onyx was started, and then at the root.

    Raises `Refused` for a hidden one, since the answer would be about something never seen.
    `given` are the mentions that the front end has attached itself, such as `@terminal`.
    """
    bases = _bases(onyx, turn)
    code = [range(*block.span()) for block in _CODE_BLOCK.finditer(question)]
    attached: list[Context] = []
    unknown: list[str] = []
    done: set[object] = set()
    for mention in find_mentions(question, lambda path: bool(_located(turn, bases, path))):
        name = _located(turn, bases, mention.path) if mention.exists else None
        if (key := (name or mention.word, mention.lines)) in done or f"@{mention.word}" in given:
            continue
        done.add(key)
        if name:
            attached += _of_path(onyx, turn, question, name, mention.lines)
        elif turn.is_draft:  # A plugin may ask a server, and a symbol takes a search.
            continue
        elif own := onyx.collect("resolve_mention", turn=turn, name=mention.word):
            attached += [evolve(c, priority=ATTACHED) for c in own if isinstance(c, Context)]
        else:
            root = turn.workspace.root
            turn.workspace.locate((bases[0] / mention.path).as_posix().removeprefix(f"{root}/"))
            # In pasted code, `@name` is a decorator.
            unknown += [mention.path] * all(mention.offset not in block for block in code)
    return attached + _of_symbols(onyx, turn, unknown)


def completions(onyx: Onyx, turn: Turn, typed: str) -> list[str]:
    """What could stand in place of `typed`, the text after an `@`. It is quick, not complete."""
    found: list[str] = []
    with suppress(OnyxError):  # AI is off, or the folder is hidden.
        typed = typed.lstrip("\"'").replace("\\ ", " ")
        own = (
            name
            for names in onyx.collect("complete_mention", turn=turn, typed=typed)
            for name in names
        )
        found += [*_paths_from(turn, _bases(onyx, turn), typed), *map(str, own)]
        if len(typed) > 1 and _SYMBOL.fullmatch(typed) and turn.workspace.is_project:
            found += symbols.names_from(turn, typed, _SECONDS_TO_COMPLETE)
    return [f'"{name}"' if " " in name else name for name in dict.fromkeys(found)][
        :_MOST_COMPLETIONS
    ]


def image(name: str, data: bytes, model: Model, excerpts: tuple[Excerpt, ...] = ()) -> Context:
    if not model.takes_images:
        raise OnyxError(f"{model.name} takes no images, so {name} cannot be attached.")
    kinds = (kind for kind, start in _IMAGE_TYPES.items() if re.match(start, data, re.DOTALL))
    if not (kind := next(kinds, None)):
        raise OnyxError(f"{name} is not a PNG, JPEG, GIF or WebP image.")
    url = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return Context(name, "[An image.]", priority=ATTACHED, excerpts=excerpts, image=url)


def _readings(rest: str) -> list[str]:
    """Longest first. The last is the first word without its punctuation."""
    word_ends = [word.end() for word in re.finditer(r"\S+", rest)][:_MAX_WORDS_IN_A_PATH]
    readings = []
    for end in reversed(word_ends):
        path = rest[:end]
        readings.append(path)
        while len(path) > 1 and path[-1] in _CLOSERS and end - len(path) < 8:
            readings.append(path := path[:-1])
        # "@a.py's", "@a.py:12" and "@a.py,@b.py"
        readings.append(re.split(r"['’]s\b|(?::L?|#L)\d|[,;]@", path)[0])  # noqa: RUF001
    return list(dict.fromkeys(filter(None, readings))) or [rest]


def _bases(onyx: Onyx, turn: Turn) -> list[Path]:
    root = turn.workspace.root
    return [*dict.fromkeys([root / onyx.folder.relative_to(onyx.workspace.root), root])]


def _located(turn: Turn, bases: list[Path], typed: str) -> str | None:
    """A folder's name ends with `/`."""
    workspace = turn.workspace
    for path in (base / typed for base in bases if workspace.is_visible(base / typed)):
        if workspace.is_file(path):
            return workspace.locate(path)
        # Not a lone "@." in a sentence.
        if typed.strip(".") and (os.path.isdir(path) or any(islice(workspace.files(path), 1))):
            return f"{workspace.locate(path)}/"
    return None


def _of_path(
    onyx: Onyx, turn: Turn, question: str, name: str, lines: tuple[int, int] | None
) -> list[Context]:
    workspace = turn.workspace
    if name.endswith("/"):
        return _of_folder(turn, name, onyx.model(turn))
    if name.lower().endswith(_IMAGE_SUFFIXES):
        return [image(name, workspace.read_bytes(name), onyx.model(turn), (Excerpt(name),))]
    text = workspace.read(name)
    if lines:
        return [attachments.attach_lines(name, text, *lines)]
    found = []
    # A large file's blocks are chosen by their words. A search also knows what they mean.
    if attachments.is_large(text) and not turn.is_draft and (retriever := onyx.find(Retriever)):
        query = f'path:"{name}" {attachments.without_mention(question, name)}'
        try:
            found = [hit for hit in retriever.search(query, turn) if hit.path == name]
        except Cancelled:
            raise
        except OnyxError as error:
            turn.host.notify(f"The index could not be searched. {error}")
    return [attachments.attach(name, text, question, onyx.model(turn), found)]


def _of_folder(turn: Turn, folder: str, model: Model) -> list[Context]:
    """The names of its files, and the text of as many as fit."""
    space, paths = attachments.space_for(model), list(islice(turn.workspace.files(folder), 5000))
    names = _room.lines_within(paths[:_MOST_LISTED], space // 3)
    rest = [f"[and {more:,} more]"] if (more := len(paths) - len(names)) else []
    listing = "\n".join([*names, *rest]) or "[No files, apart from any that are hidden or ignored.]"
    files, left_out = codebase.whole_files(turn, paths, space - len(listing))
    if left_out:
        turn.host.notify(
            f"Of @{folder}, {len(files):,} files fit. Left out: {codebase.summary(left_out)}."
        )
    excerpts = tuple(map(Excerpt, names))
    return [
        Context(f"Files in {folder}", listing, priority=ATTACHED, excerpts=excerpts),
        *(evolve(file, priority=ATTACHED) for file in files),
    ]


def _of_symbols(onyx: Onyx, turn: Turn, names: list[str]) -> list[Context]:
    wanted = [name for name in names if _SYMBOL.fullmatch(name) and turn.workspace.is_project]
    defined, is_whole = (
        symbols.definitions_of(onyx, turn, wanted, _SECONDS_TO_FIND) if wanted else ({}, True)
    )
    attached: list[Context] = []
    for name in names:
        places = defined.get(name, [])
        if not places and _MEANT_AS_A_NAME.search(name):
            turn.host.notify(
                f"@{name} is not a file or a symbol in this project, so it stays text."
                if is_whole or name not in wanted
                else f"@{name} was not found in time, so it stays text. Mention its file instead."
            )
        if len(places) > _MOST_DEFINITIONS:
            others = codebase.summary([path for path, _, _ in places[_MOST_DEFINITIONS:]])
            turn.host.notify(f"@{name} is also defined in {others}. Those are not attached.")
        for path, text, found in (chosen := places[:_MOST_DEFINITIONS]):
            lines = text.split("\n")[found.start_line - 1 : found.end_line]
            count = len(
                _room.lines_within(lines, attachments.space_for(onyx.model(turn)) // len(chosen))
            )
            about = (
                name
                if count == len(lines)
                else f"the start of {name}, which ends at line {found.end_line}"
            )
            last = found.start_line + max(count, 1) - 1
            attached.append(attachments.attach_lines(path, text, found.start_line, last, about))
    return attached


def _paths_from(turn: Turn, bases: list[Path], typed: str) -> list[str]:
    """The entries of the typed folder, and then deeper files whose own name starts that way."""
    folder, slash, start = typed.rpartition("/")
    entries: set[str] = set()
    deeper: list[str] = []
    deadline = time.monotonic() + _SECONDS_TO_COMPLETE
    for base in (base for base in bases if turn.workspace.is_visible(base / folder)):
        top = turn.workspace.locate(base / folder)
        for path in turn.workspace.files(top):
            first, *below = PurePosixPath(path).relative_to(top).parts
            if first.lower().startswith(start.lower()):
                entries.add(f"{folder}{slash}{first}{'/' * bool(below)}")
            elif below and below[-1].lower().startswith(start.lower()):
                deeper.append(f"{folder}{slash}{'/'.join([first, *below])}")
            if time.monotonic() > deadline and below:
                break
        if entries or deeper:
            break
    return [*sorted(entries, key=lambda name: (name.startswith("."), name.lower())), *deeper]
