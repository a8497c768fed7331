"""What a GGUF file says of itself. The gguf package takes seconds to get past a vocabulary."""

import math
import mmap
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from onyx_kernel import OnyxError
from onyx_models._store.catalog import parts_of

_STRING, _ARRAY = 8, 9
_SCALARS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
_MOST_ENTRIES, _MOST_STRINGS, _MOST_DIMENSIONS = 1 << 16, 1 << 22, 4
_LONGEST_KEPT = 4096
_CACHED_BYTES = 2
_MARK_KINDS = (2, 3, 4)  # Unknown, control and user-defined tokens.
_NOT_MODELS = ("clip", "adapter", "mmproj", "imatrix")


@frozen
class Header:
    size: int
    parameters: int
    context: int
    bytes_per_token: int
    role: str
    """What it can do: `chat`, `completion` or `embeddings`."""


def read_header(path: Path) -> Header:
    """Of all the model's parts. Raises unless each is whole."""
    parts = [_read(path.with_name(name)) for name in parts_of(path.name)]
    size, parameters = sum(p.size for p in parts), sum(p.parameters for p in parts)
    return evolve(parts[0], size=size, parameters=parameters)


def read_controls(path: Path) -> frozenset[str]:
    """The spellings of the tokens that are not ordinary text. Empty if they cannot be read."""
    with (
        suppress(OSError, ValueError, LookupError, OverflowError, struct.error),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        cursor, places = _Cursor(data), {}
        for _ in range(_at_most(cursor.numbers("IQQ")[2], _MOST_ENTRIES)):
            key, (kind,) = cursor.text(), cursor.numbers("I")
            places[key] = cursor.at
            cursor.value(kind)
        cursor.at = places["tokenizer.ggml.token_type"]
        kinds = cursor.numbers(f"{_at_most(cursor.numbers('IQ')[1], _MOST_STRINGS)}i")
        cursor.at = places["tokenizer.ggml.tokens"] + struct.calcsize("<IQ")
        tokens = ((cursor.text(), kind) for kind in kinds)
        return frozenset(text for text, kind in tokens if kind in _MARK_KINDS)
    return frozenset()


def _read(path: Path) -> Header:
    try:
        if not path.is_file():
            raise OnyxError(f"There is no model file {path}.")
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise OnyxError(f"{path} is not a GGUF model file.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _parsed(_Cursor(data))
    except OSError as error:
        raise OnyxError(f"Could not read {path}: {error.strerror}.") from error
    except (struct.error, OverflowError, EOFError):
        raise OnyxError(f"{path} is incomplete. Download or copy it again.") from None
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise OnyxError(f"{path} is not a model that Onyx can run ({error}).") from None


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.at = data, 4

    def numbers(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def text(self) -> str:
        (length,) = self.numbers("Q")
        start, self.at = self.at, self.at + length
        return self.data[start : start + min(length, _LONGEST_KEPT)].decode(errors="replace")

    def value(self, kind: int) -> Any:
        """A short list of numbers, such as one for each layer, gives its mean."""
        if kind != _ARRAY:
            return self.text() if kind == _STRING else self.numbers(_SCALARS[kind])[0]
        item, count = self.numbers("IQ")
        if item == _STRING:
            length_at = struct.Struct("<Q").unpack_from
            for _ in range(_at_most(count, _MOST_STRINGS)):
                self.at += 8 + length_at(self.data, self.at)[0]
        elif 0 < count <= _LONGEST_KEPT:
            return sum(self.numbers(f"{count}{_SCALARS[item]}")) / count
        else:
            self.at += count * struct.calcsize(_SCALARS[item])
        return None


def _parsed(cursor: _Cursor) -> Header:
    from gguf import GGML_QUANT_SIZES

    version, tensors, entries = cursor.numbers("IQQ")
    if version not in (2, 3):
        raise ValueError(f"its GGUF version is {version}")
    facts = {
        cursor.text(): cursor.value(*cursor.numbers("I"))
        for _ in range(_at_most(entries, _MOST_ENTRIES))
    }
    parameters = end = 0
    for _ in range(_at_most(tensors, _MOST_ENTRIES)):
        cursor.text()
        dimensions = _at_most(cursor.numbers("I")[0], _MOST_DIMENSIONS)
        *shape, kind, offset = cursor.numbers(f"{dimensions}QIQ")
        block, block_bytes = GGML_QUANT_SIZES.get(kind, (1, 0))
        parameters += math.prod(shape)
        end = max(end, offset + math.prod(shape) // block * block_bytes)
    padding = -cursor.at % facts.get("general.alignment", 32) if tensors else 0
    if cursor.at + padding + end > len(cursor.data):
        raise EOFError
    return _described(facts, len(cursor.data), parameters)


def _described(facts: dict[str, Any], size: int, parameters: int) -> Header:
    architecture = facts.get("general.architecture")
    if architecture in _NOT_MODELS or facts.get("general.type") in _NOT_MODELS:
        raise ValueError("it is an add-on to a model")

    def fact(name: str, default: float = 0) -> float:
        return float(facts.get(f"{architecture}.{name}") or default)

    heads = fact("attention.head_count", 1)
    key = fact("attention.key_length", fact("embedding_length") / heads)
    width = (key + fact("attention.value_length", key)) * fact("attention.head_count_kv", heads)
    per_token = round(fact("block_count") * width * _CACHED_BYTES)
    role = "chat" if "tokenizer.chat_template" in facts else "completion"
    role = "embeddings" if fact("pooling_type") else role
    return Header(size, parameters, int(fact("context_length")), per_token, role)


def _at_most(count: int, limit: int) -> int:
    if count > limit:
        raise ValueError("its header is damaged")
    return count
