"""Continues a raw prompt."""

import codecs
from collections.abc import Callable, Generator
from typing import Any

from onyx_models._engine.healing import Healer
from onyx_models._engine.lane import Lane
from onyx_models._engine.messages import Messages


def complete(
    lane: Lane, healer: Healer, request: dict[str, Any], interrupted: Callable[[], bool]
) -> Messages:
    prompt, owed = lane.vocabulary.encode_raw(request["parts"]), b""
    if prompt and not request["parts"][-1][1]:
        prompt, owed = healer.back_up(prompt)
    cached = lane.begin(prompt)
    for _ in lane.read_most(prompt, interrupted):
        yield {}
    if request["max_tokens"]:
        reason, written = yield from _write(lane, healer, request, prompt, owed, interrupted)
    else:
        reason, written = "length", 0
        for _ in lane.sequence.read(prompt, interrupted):
            yield {}
    counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
    yield {"done": {"reason": reason, **counts}}


def _write(
    lane: Lane,
    healer: Healer,
    request: dict[str, Any],
    prompt: list[int],
    owed: bytes,
    interrupted: Callable[[], bool],
) -> Generator[dict[str, Any], None, tuple[str, int]]:
    vocabulary, sequence = lane.vocabulary, lane.sequence
    markers = {vocabulary.control(spelling): spelling for spelling in request["markers"]}
    expected = request["expected"] and owed.decode(errors="ignore") + request["expected"]
    guesser = lane.guesser(prompt, expected, line_first=request["role"] == "completion")
    opening = healer.starts(owed)[:1] if owed and not expected else []
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    said, written = "", 0
    with sequence.sampling(request["temperature"], 1.0) as sample:

        def pick() -> int:
            if owed:
                sequence.keep_tokens(healer.allowed(owed))
            return sample()

        # A token that only repeats the prompt's end does not count against the limit.
        limit = request["max_tokens"] + len(owed)
        for token in lane.write(prompt, limit, pick, guesser, interrupted, opening):
            if token is None:
                yield {}
                continue
            piece = markers[token].encode() if token in markers else vocabulary.decode(token)
            if token not in markers and (not piece or vocabulary.ends_reply(token)):
                return "stop", written
            piece, owed = piece[len(owed) :], owed[len(piece) :]
            written += bool(piece)
            said += (text := decoder.decode(piece))
            yield {"text": text} if text else {}
            if any(stop in said for stop in request["stop"] if stop):
                return "stop", written
            if written == request["max_tokens"]:
                break
    return "length", written
