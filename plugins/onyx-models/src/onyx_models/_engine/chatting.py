"""One loaded model, answering chat requests."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import llama_cpp as llama
from jinja2 import TemplateError

from onyx_models._engine.calling.matching import Matchers
from onyx_models._engine.calling.reply import Reply
from onyx_models._engine.fast_reading import WORTHWHILE_TOKENS, read_fast
from onyx_models._engine.loading import load_model, make_context, on_gpu
from onyx_models._engine.messages import EngineError, Options
from onyx_models._engine.prompt_cache import PromptCache
from onyx_models._engine.sequence import Sequence, Stopped
from onyx_models._engine.template import ChatTemplate
from onyx_models._engine.vocabulary import Vocabulary

Messages = Generator[dict[str, Any], None, None]


class Engine:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._model = load_model(options)
        self.vocabulary = Vocabulary(self._model)
        self._template = self._own_template()
        self._matchers = Matchers(self.vocabulary, self._template)
        self._sequence = self._new_sequence(options)
        self.cache = PromptCache(options, self._sequence)

    def describe(self) -> dict[str, Any]:
        return {
            "window": self._sequence.window,
            "parameters": llama.llama_model_n_params(self._model),
            "has_tool_template": self._template.has_tools,
        }

    def chat(self, request: dict[str, Any], cancelled: Callable[[], bool]) -> Messages:
        sequence = self._sequence
        pieces = self._template.render(request["messages"], request["tools"])
        prompt = self.vocabulary.encode_prompt(pieces)
        room = sequence.window - len(prompt)
        if not prompt or room < 1:
            raise EngineError(
                f"a prompt of {len(prompt):,} tokens does not suit a window of {sequence.window:,}."
            )
        self.cache.prepare_for(prompt)
        cached = sequence.keep_prefix_of(prompt)
        for held in self._read(prompt, cancelled):
            yield {"read": (held - cached, len(prompt) - cached)}
        limit = min(request["max_tokens"] or room, room)
        reason, written = yield from self._write(request, limit, cancelled)
        counts = {"tokens_in": len(prompt), "tokens_out": written, "tokens_cached": cached}
        yield {"done": {"reason": reason, **counts}}

    def _read(self, prompt: list[int], cancelled: Callable[[], bool]) -> Iterator[int]:
        options, unread = self._options, len(prompt) - len(self._sequence.tokens)
        may_choose = options["flash_attention"] == "auto" and not on_gpu(options)
        if may_choose and unread >= WORTHWHILE_TOKENS:
            reader = self._new_sequence(
                {**options, "flash_attention": "on", "context_size": len(prompt)}
            )
            yield from read_fast(self._sequence, reader, prompt[:-1], cancelled)
        yield from self._sequence.read(prompt, cancelled)

    def _new_sequence(self, options: Options) -> Sequence:
        return Sequence(make_context(self._model, options), self.vocabulary.size)

    def _write(
        self, request: dict[str, Any], limit: int, cancelled: Callable[[], bool]
    ) -> Generator[dict[str, Any], None, tuple[str, int]]:
        reply, sequence = Reply(self._matchers, request["tools"]), self._sequence
        with (
            sequence.sampling(request["temperature"], request["repeat_penalty"]) as sample,
            # A call must repeat paths and code exactly, so nothing in it is penalized.
            sequence.sampling(request["temperature"], 1.0) as sample_exactly,
        ):
            for written in range(1, limit + 1):
                token = self._pick(sample_exactly, reply) if reply.constrained else sample()
                if self.vocabulary.ends_reply(token):
                    yield from reply.end()
                    return reply.reason, written - 1
                yield from reply.take(token)
                if reply.finished:
                    return reply.reason, written
                if cancelled():
                    raise Stopped
                if written < limit:
                    sequence.extend([token])
        yield from reply.end()
        return "length", limit

    def _pick(self, sample: Callable[[], int], reply: Reply) -> int:
        """The grammar sees the whole vocabulary only when the first pick breaks it."""
        if reply.allows(token := sample()):
            return token
        self._sequence.keep_only(reply.allowed())
        return sample()

    def _own_template(self) -> ChatTemplate:
        source = llama.llama_model_chat_template(self._model, None)
        if not source:
            raise EngineError("this model has no chat template. Choose an instruct model.")
        vocabulary = self.vocabulary
        try:
            return ChatTemplate(
                source.decode(), vocabulary.controls, vocabulary.bos, vocabulary.eos
            )
        except TemplateError as error:
            raise EngineError(f"its chat template is not valid: {error}") from error
