"""One client's use of one model: its own settings and cache slots, on shared weights."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import llama_cpp as llama

from onyx_models._engine.completion import complete
from onyx_models._engine.loader import on_gpu, window_of
from onyx_models._engine.messages import EngineError, Messages, Options
from onyx_models._engine.prompt_cache import PromptCache
from onyx_models._engine.residents import Resident, stamp_of
from onyx_models._engine.sampler import recommended
from onyx_models._engine.slot import Slot
from onyx_models._engine.slot_pool import SlotPool


class Tenant:
    def __init__(self, resident: Resident, options: Options, slots: SlotPool) -> None:
        self.resident, self.weights = resident, resident.weights
        self.options = self.weights.placed(options)
        self.on_gpu = on_gpu(self.options)
        self._slots = slots
        self._sampling = recommended(self.weights.model, options["sampling"])
        self._draft, self._draft_fault = None, ""
        try:
            if path := options["draft_path"]:
                self._draft = self.weights.draft(self.options, stamp_of(path))
        except (EngineError, OSError) as error:
            self._draft_fault = str(error)

    def describe(self) -> dict[str, Any]:
        model, vocabulary = self.weights.model, self.weights.vocabulary
        has_tools, sample_call = False, ""
        with suppress(EngineError):  # A base model has no chat template, and still completes.
            template = self.weights.chat.template
            has_tools, sample_call = template.has_tools, template.sample_call
        return {
            "window": window_of(model, self.options),
            "parameters": llama.llama_model_n_params(model),
            "has_tool_template": has_tools,
            "sample_call": sample_call,
            "controls": [*vocabulary.controls, *vocabulary.added],
            "placement": (
                self.options["gpu_layers"],
                self.options["cpu_experts"],
                llama.llama_supports_gpu_offload(),
            ),
            "draft_fault": self._draft_fault,
        }

    def answer(self, request: dict[str, Any], interrupted: Callable[[], bool]) -> Messages:
        if (role := request["role"]) == "embeddings":
            yield from self.weights.embedder.embed(request["texts"], interrupted)
            return
        request["sampling"] = self._sampling | request["sampling"]
        with self._slots.using(self, role) as slot:
            if isinstance(slot.cache, PromptCache):
                slot.cache.expect(request["owner"], is_draft=request["max_tokens"] == 0)
                yield from self.weights.chat.answer(slot, request, interrupted)
            else:
                yield from complete(slot, self.weights.healer, request, interrupted)

    def claim(self, role: str) -> None:
        """Take the role's room on the GPU, before another model is placed there."""
        with self._slots.using(self, role):
            pass

    def new_slot(self, role: str) -> Slot:
        return Slot(self.weights.model, self._draft, self.weights.vocabulary, self.options, role)
