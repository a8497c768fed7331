"""One loaded model, and the roles that share it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import llama_cpp as llama

from onyx_models._engine.chatting import Chat
from onyx_models._engine.completing import complete
from onyx_models._engine.healing import Healer
from onyx_models._engine.lane import Lane
from onyx_models._engine.loading import load_model, window_of
from onyx_models._engine.messages import EngineError, Messages, Options
from onyx_models._engine.speculation.drafting import load_draft_model
from onyx_models._engine.vocabulary import Vocabulary


class Engine:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._model = load_model(options)
        self.vocabulary = Vocabulary(self._model)
        self._healer = Healer(self.vocabulary)
        self._lanes: dict[str, Lane] = {}
        self._draft, self._draft_fault = None, ""
        if options["draft_path"]:
            try:
                self._draft = load_draft_model(options, self.vocabulary)
            except (EngineError, OSError) as error:
                self._draft_fault = str(error)

    def describe(self) -> dict[str, Any]:
        has_tools = False
        with suppress(EngineError):  # A base model has no chat template, and still completes.
            has_tools = self._chat.template.has_tools
        return {
            "window": window_of(self._model, self._options),
            "parameters": llama.llama_model_n_params(self._model),
            "has_tool_template": has_tools,
            "controls": [*self.vocabulary.controls, *self.vocabulary.added],
            "draft_fault": self._draft_fault,
        }

    def answer(self, request: dict[str, Any], interrupted: Callable[[], bool]) -> Messages:
        if (role := request["role"]) == "chat":
            yield from self._chat.answer(self._lane(role), request, interrupted)
        else:
            yield from complete(self._lane(role), self._healer, request, interrupted)

    def save(self) -> None:
        for lane in self._lanes.values():
            lane.save()

    @cached_property
    def _chat(self) -> Chat:
        return Chat(self._model, self.vocabulary)

    def _lane(self, role: str) -> Lane:
        """Made on first use, since a cache takes its whole window's memory at once."""
        if role not in self._lanes:
            self._lanes[role] = Lane(self._model, self._draft, self.vocabulary, self._options, role)
        return self._lanes[role]
