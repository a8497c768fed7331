"""Continues a raw prompt."""

import codecs
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from onyx_models._engine.logit_cache import drawn, keep_only, probability
from onyx_models._engine.messages import Messages
from onyx_models._engine.slot import Slot
from onyx_models._engine.token_healing import Healer


def complete(
    slot: Slot, healer: Healer, request: dict[str, Any], interrupted: Callable[[], bool]
) -> Messages:
    prompt, owed = slot.vocabulary.encode_raw(request["parts"]), b""
    if prompt and not request["parts"][-1][1]:
        prompt, owed = healer.back_up(prompt)
    if request["max_tokens"]:
        reply = _Reply(slot, healer, request, prompt, owed)
        reason = yield from reply.write(interrupted)
        written, cached = reply.written, reply.cached
    else:
        reason, written, cached = "length", 0, slot.begin(prompt)
        yield from ({} for _ in slot.warm(prompt, interrupted))
    counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
    yield {"done": {"reason": reason, **counts}}


class _Reply:
    def __init__(
        self, slot: Slot, healer: Healer, request: dict[str, Any], prompt: list[int], owed: bytes
    ) -> None:
        self.written, self.cached = 0, len(prompt)
        self._slot, self._healer, self._request = slot, healer, request
        self._context, self._owed = list(prompt), owed
        self._logits: Any = None
        """Those from which the last token was picked."""

    def write(self, interrupted: Callable[[], bool]) -> Generator[dict[str, Any], None, str]:
        """Returns why it ended."""
        request, vocabulary = self._request, self._slot.vocabulary
        markers = {vocabulary.control(spelling): spelling for spelling in request["markers"]}
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        said, confidence = "", 1.0
        with closing(self._tokens(interrupted)) as tokens:
            for token in tokens:
                if token is None:
                    yield {}
                    continue
                self._context.append(token)
                piece = markers[token].encode() if token in markers else vocabulary.decode(token)
                if token not in markers and (not piece or vocabulary.ends_reply(token)):
                    return "stop"
                piece, self._owed = piece[len(self._owed) :], self._owed[len(piece) :]
                if "\n" in (text := decoder.decode(piece)):
                    confidence = 1.0
                elif text and request["min_confidence"]:
                    confidence *= probability(self._logits, token)
                    if confidence < request["min_confidence"] and _is_between_words(said, text):
                        return "unsure"
                self.written += bool(piece)
                said += text
                yield {"text": text} if text else {}
                if any(stop in said for stop in request["stop"] if stop):
                    return "stop"
                is_drafted = request["is_draft"] and "\n" in said.lstrip()
                if is_drafted or self.written == request["max_tokens"]:
                    break
        return "length"

    def _tokens(self, interrupted: Callable[[], bool]) -> Generator[int | None, None, None]:
        slot, request, sampling = self._slot, self._request, self._request["sampling"]
        while request["is_draft"] and (known := slot.drafted.get(self._context)) is not None:
            self._heal(known)
            yield drawn(known, sampling["temperature"], sampling["min_p"])
        prompt, owed = list(self._context), self._owed
        if self.written and len(prompt) >= slot.sequence.window:
            return
        self.cached = min(self.cached, slot.begin(prompt))
        yield from (None for _ in slot.read_most(prompt, interrupted))
        expected = request["expected"] and owed.decode(errors="ignore") + request["expected"]
        guesser = slot.guesser(prompt, expected, line_first=request["role"] == "completion")
        opening = self._healer.starts(owed)[:1] if owed and not expected else []
        with slot.sampler(request, exact=True) as sample:

            def pick() -> int:
                if request["is_draft"]:
                    slot.drafted.put(self._context, slot.sequence.logits())
                self._heal(slot.sequence.logits())
                return sample()

            # A token that only repeats the prompt's end does not count against the limit.
            limit = request["max_tokens"] + len(owed)
            yield from slot.write(prompt, limit, pick, guesser, interrupted, opening)

    def _heal(self, logits: Any) -> None:
        self._logits = logits
        if self._owed:
            keep_only(logits, self._healer.allowed(self._owed))


def _is_between_words(said: str, text: str) -> bool:
    """Nothing said yet counts as inside one, since the prompt may have stopped there."""
    return bool(said.strip()) and not f"a{said[-1]}{text[0]}".isidentifier()
