"""What the index knows of one file. It is all numbers, so none of the text can be read from it."""

import re
from array import array
from enum import IntEnum
from pathlib import PurePosixPath

from attrs import frozen

from onyx_rag._text.chunks import chunks_of, fingerprint
from onyx_rag._text.terms import terms

# A posting is one number, so that a plain sort groups them: term, field, chunk and count.
TERM_SHIFT, FIELD_SHIFT, CHUNK_SHIFT = 32, 30, 8
MOST_COUNTED = (1 << CHUNK_SHIFT) - 1
_STANDS_FOR_ITS_FOLDER = re.compile(r"__init__|index|mod")


class Field(IntEnum):
    TEXT = 0
    SYMBOL = 1
    PATH = 2
    NAME = 3


@frozen
class Entry:
    """`keys`, one for each chunk, and `postings` are arrays of 64-bit numbers."""

    stamp: str
    digest: int
    keys: bytes = b""
    postings: bytes = b""


def entry_of(path: str, text: str, stamp: str) -> Entry:
    chunks = chunks_of(path, text)
    fields = [(Field.TEXT, number, chunk.text) for number, chunk in enumerate(chunks)]
    fields += [
        (Field.SYMBOL, n, " ".join({*c.symbol.split("."), *c.defines}))
        for n, c in enumerate(chunks)
    ]
    if chunks:
        file = PurePosixPath(path)
        name = file.parent.name if _STANDS_FOR_ITS_FOLDER.fullmatch(file.stem) else file.stem
        fields += [(Field.PATH, 0, path), (Field.NAME, 0, name)]
    postings = [
        term << TERM_SHIFT | place | (count if count < MOST_COUNTED else MOST_COUNTED)
        for field, number, words in fields
        for place in [field << FIELD_SHIFT | number << CHUNK_SHIFT]
        for term, count in terms(words).items()
    ]
    keys = array("Q", (chunk.key for chunk in chunks))
    # Sorted, which forgets the order of the words.
    return Entry(stamp, fingerprint(text), keys.tobytes(), array("Q", sorted(postings)).tobytes())
