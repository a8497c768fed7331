"""A loaded model, and all that its clients can share. It holds none of their text."""

from functools import cached_property
from typing import Any

import llama_cpp as llama

from onyx_models._engine.chat import Chat
from onyx_models._engine.embedding import Embedder
from onyx_models._engine.loader import load_placed
from onyx_models._engine.messages import Options
from onyx_models._engine.speculation.draft_model import load_draft_model
from onyx_models._engine.token_healing import Healer
from onyx_models._engine.vocabulary import Vocabulary


class Weights:
    def __init__(self, options: Options) -> None:
        self.model, self._options = load_placed(options)
        self.vocabulary = Vocabulary(self.model)
        self.healer = Healer(self.vocabulary)
        self._drafts: dict[tuple[int, ...], Any] = {}

    def placed(self, options: Options) -> Options:
        """A client's options, with the placement that the first one's got."""
        layers, experts = self._options["gpu_layers"], self._options["cpu_experts"]
        return {**options, "gpu_layers": layers, "cpu_experts": experts}

    def draft(self, options: Options, stamp: tuple[int, ...]) -> Any:
        """Raises `EngineError` or `OSError` if it cannot be used."""
        if stamp not in self._drafts:
            # A vocabulary of its own, since another client's reply may be decoding meanwhile.
            self._drafts[stamp] = load_draft_model(options, Vocabulary(self.model))
        return self._drafts[stamp]

    @cached_property
    def chat(self) -> Chat:
        return Chat(self.model, self.vocabulary)

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder(self.model, self.vocabulary, self._options)

    def close(self) -> None:
        if "embedder" in vars(self):
            self.embedder.close()
        for model in (*self._drafts.values(), self.model):
            llama.llama_model_free(model)
