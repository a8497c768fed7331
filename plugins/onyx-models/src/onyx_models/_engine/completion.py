"""Continues a raw prompt."""

import codecs
from collections.abc import Callable, Generator
from typing import Any

from onyx_models._engine.messages import Messages
from onyx_models._engine.slot import Slot
from onyx_models._engine.token_healing import Healer


def complete(
    slot: Slot, healer: Healer, request: dict[str, Any], interrupted: Callable[[], bool]
) -> Messages:
    prompt, owed = slot.vocabulary.encode_raw(request["parts"]), b""
    if prompt and not request["parts"][-1][1]:
        prompt, owed = healer.back_up(prompt)
    cached = slot.begin(prompt)
    for _ in (slot.read_most if request["max_tokens"] else slot.warm)(prompt, interrupted):
        yield {}
    reason, written = "length", 0
    if request["max_tokens"]:
        reason, written = yield from _write(slot, healer, request, prompt, owed, interrupted)
    counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
    yield {"done": {"reason": reason, **counts}}


def _write(
    slot: Slot,
    healer: Healer,
    request: dict[str, Any],
    prompt: list[int],
    owed: bytes,
    interrupted: Callable[[], bool],
) -> Generator[dict[str, Any], None, tuple[str, int]]:
    vocabulary, sequence = slot.vocabulary, slot.sequence
    markers = {vocabulary.control(spelling): spelling for spelling in request["markers"]}
    expected = request["expected"] and owed.decode(errors="ignore") + request["expected"]
    guesser = slot.guesser(prompt, expected, line_first=request["role"] == "completion")
    opening = healer.starts(owed)[:1] if owed and not expected else []
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    said, written, confidence = "", 0, 1.0
    with slot.sampler(request, exact=True) as sample:

        def pick() -> int:
            if owed:
                sequence.keep_tokens(healer.allowed(owed))
            return sample()

        # A token that only repeats the prompt's end does not count against the limit.
        limit = request["max_tokens"] + len(owed)
        for token in slot.write(prompt, limit, pick, guesser, interrupted, opening):
            if token is None:
                yield {}
                continue
            piece = markers[token].encode() if token in markers else vocabulary.decode(token)
            if token not in markers and (not piece or vocabulary.ends_reply(token)):
                return "stop", written
            piece, owed = piece[len(owed) :], owed[len(piece) :]
            text = decoder.decode(piece)
            if "\n" in text:
                confidence = 1.0
            elif text and request["min_confidence"]:
                confidence *= sequence.probability(token)
                if confidence < request["min_confidence"] and _is_between_words(said, text):
                    return "unsure", written
            written += bool(piece)
            said += text
            yield {"text": text} if text else {}
            if any(stop in said for stop in request["stop"] if stop):
                return "stop", written
            if written == request["max_tokens"] or (request["one_line"] and "\n" in said.lstrip()):
                break
    return "length", written


def _is_between_words(said: str, text: str) -> bool:
    """Nothing said yet counts as inside one, since the prompt may have stopped there."""
    return bool(said.strip()) and not f"a{said[-1]}{text[0]}".isidentifier()
