"""Bytes to text and back. No other module guesses an encoding."""

import codecs
import os
import re
import stat
from pathlib import Path
from unicodedata import normalize

from onyx_kernel._errors import OnyxError

_MARK = "\ufeff"


def decode(data: bytes, name: str = "The input") -> str:
    """Decode bytes in any common encoding, and drop a byte-order mark. `name` is for errors."""
    return data.decode(_encoding(data, name), errors="replace").removeprefix(_MARK)


def encode(text: str, old: bytes, name: str) -> bytes:
    """`text` in the encoding of `old`, the file's present bytes, with their byte-order mark."""
    encoding = _encoding(old, name)
    before = old.decode(encoding, errors="replace")
    if before.encode(encoding, errors="replace") != old:
        raise OnyxError(
            f"{name} is not entirely valid {encoding}, so an edit would damage other lines."
            " Save it as UTF-8 first."
        )
    text = text.removeprefix(_MARK)
    try:
        return (_MARK * before.startswith(_MARK) + text).encode(encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        line = error.object.count("\n", 0, error.start) + 1
        advice = "" if encoding.startswith("utf") else " Leave it out, or save the file as UTF-8."
        if character == "\ufffd":  # To save what an editor has misread would destroy the text.
            advice = f" If your editor shows it there, reopen the file as {encoding}."
        raise OnyxError(
            f"{name} is in the encoding {encoding}, which cannot hold {character!r}"
            f" (U+{ord(character):04X}, line {line}).{advice}"
        ) from None


def _encoding(data: bytes, name: str) -> str:
    """A codec that leaves a byte-order mark in the text, so that the same bytes come back."""
    # chardet would call a coloured log binary, and plain ASCII Windows-1252. It also loads slowly.
    if b"\0" not in data and data.decode(errors="replace").encode() == data:
        return "utf-8"
    import chardet

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data),
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if found in ("utf-16", "utf-32"):
        found += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    if found is None or (b"\0" in data and not found.endswith(("-le", "-be"))):
        raise OnyxError(f"{name} is binary, not text.")
    return found.removesuffix("-sig")


def read_config(path: Path, max_bytes: int = 256 * 1024) -> str:
    """Read a configuration file, ignoring the hiding rules. An absent file gives `""`."""
    is_link = False
    try:
        # Every read of a setting comes here, so an absent file costs only one system call.
        status = os.lstat(path)
        if is_link := stat.S_ISLNK(status.st_mode):
            status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OnyxError(f"Could not read {path}: it is not a regular file.")
        if status.st_size > max_bytes:
            limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
            raise OnyxError(f"Could not read {path}: it is over {limit}.")
        return decode(path.read_bytes(), f"Could not read {path}: it")
    except (FileNotFoundError, NotADirectoryError):
        if is_link:
            raise OnyxError(f"Could not read {path}: it is a link to a missing file.") from None
        return ""
    except OSError as error:
        raise OnyxError(f"Could not read {path}: {error.strerror}.") from error


def plain(text: str) -> str:
    """Return valid Unicode with LF line ends, as a model should read it."""
    return text.encode(errors="replace").decode().removeprefix(_MARK).replace("\r\n", "\n")


def folded(text: str) -> str:
    """Return a form that is the same in any letter case, width or Unicode normal form.

    Accents count. Every line keeps its number, but not its length: `ß` becomes `ss`.
    """
    if text.isascii():
        return text.lower()
    if "\n" in text:  # Most lines are ASCII, which is far quicker.
        return "\n".join(map(folded, text.split("\n")))
    # Unicode's "compatibility caseless match". Folding can undo a normal form, hence twice.
    text = normalize("NFKD", normalize("NFKD", normalize("NFD", text).casefold()).casefold())
    # Turkish pairs its dotted and dotless I otherwise than the rest, so all four count as one.
    return normalize("NFC", text.replace("\u0131", "i").replace("i\u0307", "i"))


def fenced(text: str, info: str = "") -> str:
    """Return a Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("``+", text))])
    body = text.removesuffix("\n")
    return f"{fence}{info}\n{body}\n{fence}"
