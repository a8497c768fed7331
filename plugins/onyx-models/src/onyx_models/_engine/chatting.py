"""Answers a chat request."""

from collections.abc import Callable, Generator
from typing import Any

import llama_cpp as llama
from jinja2 import TemplateError

from onyx_models._engine.calling.matching import Matchers
from onyx_models._engine.calling.reply import Reply
from onyx_models._engine.lane import Lane
from onyx_models._engine.messages import EngineError, Messages
from onyx_models._engine.template import ChatTemplate
from onyx_models._engine.vocabulary import Vocabulary


class Chat:
    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        source = llama.llama_model_chat_template(model, None)
        if not source:
            raise EngineError("this model has no chat template. Choose an instruct model.")
        try:
            self.template = ChatTemplate(
                source.decode(), vocabulary.controls, vocabulary.bos, vocabulary.eos
            )
        except TemplateError as error:
            raise EngineError(f"its chat template is not valid: {error}") from error
        self._matchers = Matchers(vocabulary, self.template)

    def answer(
        self, lane: Lane, request: dict[str, Any], interrupted: Callable[[], bool]
    ) -> Messages:
        pieces = self.template.render(request["messages"], request["tools"])
        prompt = lane.vocabulary.encode_prompt(pieces)
        cached = lane.begin(prompt)
        for held in lane.read_most(prompt, interrupted):
            yield {"read": (held - cached, len(prompt) - cached)}
        reason, written = yield from self._write(lane, prompt, request, interrupted)
        counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
        yield {"done": {"reason": reason, **counts}}

    def _write(
        self,
        lane: Lane,
        prompt: list[int],
        request: dict[str, Any],
        interrupted: Callable[[], bool],
    ) -> Generator[dict[str, Any], None, tuple[str, int]]:
        reply, sequence = Reply(self._matchers, request["tools"]), lane.sequence
        limit, written = request["max_tokens"] or sequence.window, 0
        with (
            sequence.sampling(request["temperature"], request["repeat_penalty"]) as sample,
            # A call must repeat paths and code exactly, so nothing in it is penalized.
            sequence.sampling(request["temperature"], 1.0) as sample_exactly,
        ):

            def pick() -> int:
                if not reply.constrained:
                    return sample()
                if reply.allows(token := sample_exactly()):
                    return token
                # The grammar sees the whole vocabulary only when the first pick breaks it.
                sequence.keep_only(reply.allowed())
                return sample_exactly()

            for token in lane.write(prompt, limit, pick, lane.guesser(prompt), interrupted):
                if token is not None:
                    if lane.vocabulary.ends_reply(token):
                        yield from reply.end()
                        return reply.reason, written
                    written += 1
                    yield from reply.take(token)
                    if reply.finished:
                        return reply.reason, written
                yield {}
        yield from reply.end()
        return "length", written
