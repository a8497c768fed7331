"""A Bloom filter of a file's 4-grams. It tells that some text is not in the file. Pure."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import filterfalse
from unicodedata import combining, normalize

import numpy as np
from numpy.typing import NDArray

from onyx_kernel import folded, plain

_GRAM = 4
_FEWEST_BITS, _MOST_BITS = 6, 17  # As powers of two.
_MIXER = np.uint32(0x9E3779B1)


def signature_of(text: str) -> bytes:
    """One or two bits for each character. So many 4-grams share a bit that none can be read."""
    width = min(max(len(text).bit_length(), _FEWEST_BITS), _MOST_BITS)
    bits = np.zeros(1 << width, np.bool_)
    bits[_hashes(text) >> 32 - width] = True
    return np.packbits(bits, bitorder="little").tobytes()


def lacking(texts: Iterable[str]) -> Callable[[bytes], bool]:
    """A test of a signature: whether its file surely lacks one of `texts`, however `folded`."""
    hashes = {value for text in texts for value in _hashes(plain(text)).tolist()}

    @cache
    def places(size: int) -> list[tuple[int, int]]:
        bits = {value >> 32 - (size * 8 - 1).bit_length() for value in hashes}
        return [(bit >> 3, 1 << (bit & 7)) for bit in bits]

    def lacks(signature: bytes) -> bool:
        for place, bit in places(len(signature)):  # noqa: SIM110 - `any` takes twice as long
            if not signature[place] & bit:
                return True
        return False

    return lacks


def _hashes(text: str) -> NDArray[np.uint32]:
    data = _bare(text).encode()
    grams: NDArray[np.uint32] = np.ndarray(max(len(data) - _GRAM + 1, 0), "<u4", data, strides=(1,))
    return grams * _MIXER


def _bare(text: str) -> str:
    """Without accents, no letter depends on its neighbours. So a part of a text stays a part."""
    if text.isascii():
        return text.lower()
    if "\n" in text:
        return "\n".join(map(_bare, text.split("\n")))
    return "".join(filterfalse(combining, normalize("NFD", folded(text))))
