"""What the index knows of one file. It is all numbers, so none of the text can be read from it."""

from array import array
from enum import IntEnum
from unicodedata import normalize

import numpy as np
from attrs import frozen

from onyx_rag._index.signature import signature_of
from onyx_rag._text.symbols import defined_names
from onyx_rag._text.terms import exact_term, packed_terms

_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod")


class Field(IntEnum):
    """It takes the two low bits of a term."""

    TEXT = 0
    SYMBOL = 1
    PATH = 2
    NAME = 3


@frozen
class Entry:
    """`terms` are 32-bit numbers, and `counts` has a byte for each.

    `lengths` has the sum of the counts in each field. `keys` are 64-bit numbers that name the
    vectors of the file's chunks, and are absent until vectors are wanted: parsing is slow.
    """

    stamp: str
    digest: int
    keys: bytes = b""
    terms: bytes = b""
    counts: bytes = b""
    lengths: bytes = b""
    signature: bytes = b""


def entry_of(path: str, text: str, stamp: str, digest: int, keys: bytes) -> Entry:
    if not text.strip():
        return Entry(stamp, digest)
    *_, folder, file = f"/{path}".split("/")
    stem, names = file.rpartition(".")[0] or file, defined_names(path, normalize("NFC", text))
    fields = [
        packed_terms(text),
        packed_terms(" ".join(names)) + array("I", map(exact_term, names)).tobytes(),
        packed_terms(path),
        packed_terms(folder if stem in _STANDS_FOR_ITS_FOLDER else stem),
    ]
    lengths = np.array([len(field) // 4 for field in fields], np.uint32)
    marks = np.arange(len(fields), dtype=np.uint32).repeat(lengths)
    # Sorted, which forgets the order of the words.
    terms, counts = np.unique(
        np.frombuffer(b"".join(fields), np.uint32) | marks, return_counts=True
    )
    counted = np.minimum(counts, 255).astype(np.uint8).tobytes()
    return Entry(
        stamp, digest, keys, terms.tobytes(), counted, lengths.tobytes(), signature_of(text)
    )
