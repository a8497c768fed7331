"""Answers a chat request."""

from collections.abc import Callable, Generator
from typing import Any

import llama_cpp as llama

from onyx_models._engine.calling.matchers import Matchers
from onyx_models._engine.calling.reply import JsonReply, Reply
from onyx_models._engine.messages import EngineError, Messages
from onyx_models._engine.slot import Slot
from onyx_models._engine.template import ChatTemplate
from onyx_models._engine.vocabulary import Vocabulary


class Chat:
    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        source = llama.llama_model_chat_template(model, None)
        if not source:
            raise EngineError("this model has no chat template. Choose an instruct model.")
        self.template = ChatTemplate(
            source.decode(errors="replace"),
            vocabulary.controls,
            vocabulary.bos,
            vocabulary.eos,
            vocabulary.added,
        )
        self._matchers = Matchers(vocabulary, self.template.pieces)

    def answer(
        self, slot: Slot, request: dict[str, Any], interrupted: Callable[[], bool]
    ) -> Messages:
        formats = request["formats"]
        reasoning = False if request["choices"] else request["reasoning"]
        rendered = self.template.render(
            request["messages"],
            request["tools"],
            reasoning=reasoning,
            is_readable=formats["is_readable"],
        )
        text, ends = rendered.text, formats["reasoning"]
        opened = next(filter(text.rstrip().endswith, ends), "")
        if opened and reasoning is False:
            text, opened = f"{text}{ends[opened]}\n\n", ""
        prompt = slot.vocabulary.encode_prompt(self.template.pieces(text))
        cached = slot.begin(prompt)
        only_reads = request["max_tokens"] == 0
        for held in (slot.warm if only_reads else slot.read_most)(prompt, interrupted):
            yield {"read": (held - cached, len(prompt) - cached)}
        if only_reads:
            reason, written = "length", 0
        elif request["choices"]:
            reason, written = yield from slot.choose(prompt, request, interrupted)
        elif (schema := request.get("schema")) is not None:
            as_json = JsonReply(self._matchers, schema)
            reason, written = yield from self._write(slot, prompt, request, as_json, interrupted)
        else:
            reply = Reply(
                self._matchers,
                rendered.call_format,
                request["tools"],
                ends,
                formats["marks"],
                opened,
            )
            # The kernel's parser must start in the state that the prompt has left the model in.
            yield {"text": opened} if opened else {"reasoning": ""}
            reason, written = yield from self._write(slot, prompt, request, reply, interrupted)
        counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
        yield {"done": {"reason": reason, **counts}}

    def _write(
        self,
        slot: Slot,
        prompt: list[int],
        request: dict[str, Any],
        reply: Reply,
        interrupted: Callable[[], bool],
    ) -> Generator[dict[str, Any], None, tuple[str, int]]:
        sequence = slot.sequence
        limit, written = request["max_tokens"] or sequence.window, 0
        with (
            slot.sampler(request) as sample,
            # A call must repeat paths and code exactly, so nothing in it is penalized.
            slot.sampler(request, exact=True) as sample_exactly,
        ):

            def pick() -> int:
                if not reply.constrained:
                    return sample()
                if reply.allows(token := sample_exactly()):
                    return token
                # The grammar sees the whole vocabulary only when the first pick breaks it.
                sequence.keep_only(reply.allowed())
                return sample_exactly()

            for token in slot.write(prompt, limit, pick, slot.guesser(prompt), interrupted):
                if token is not None:
                    if slot.vocabulary.ends_reply(token):
                        yield from reply.end()
                        return reply.reason, written
                    written += 1
                    yield from reply.take(token)
                    if reply.finished:
                        return reply.reason, written
                yield {}
        yield from reply.end()
        return "length", written
