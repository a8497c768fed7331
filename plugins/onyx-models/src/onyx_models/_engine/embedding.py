"""One loaded model, turning texts into vectors."""

from collections.abc import Callable
from typing import Any

import llama_cpp as llama
import numpy as np

from onyx_models._engine.messages import EMBEDDING_WINDOW, EngineError, Messages, Options
from onyx_models._engine.sequence import ABORTED, abortable
from onyx_models._engine.threads import use_threads
from onyx_models._engine.vocabulary import Vocabulary

_MOST_CHARACTERS_PER_TOKEN = 64


class Embedder:
    def __init__(self, model: Any, vocabulary: Vocabulary, options: Options) -> None:
        self._model, self._vocabulary, self._threads = model, vocabulary, options["threads"]
        self._window = min(EMBEDDING_WINDOW, llama.llama_model_n_ctx_train(self._model))
        self._context = self._new_context(options, llama.LLAMA_POOLING_TYPE_UNSPECIFIED)
        pooling = llama.llama_pooling_type(self._context)
        if pooling == llama.LLAMA_POOLING_TYPE_RANK:
            self.close()
            raise EngineError("this model ranks texts, and does not embed them.")
        if pooling == llama.LLAMA_POOLING_TYPE_NONE:
            self.close()
            self._context = self._new_context(options, llama.LLAMA_POOLING_TYPE_MEAN)

    def close(self) -> None:
        llama.llama_free(self._context)

    def embed(self, texts: list[str], interrupted: Callable[[], bool]) -> Messages:
        vectors: list[list[float]] = []
        while len(vectors) < len(texts):
            start = texts[len(vectors)][: self._window * _MOST_CHARACTERS_PER_TOKEN] or " "
            tokens = self._vocabulary.encode_framed(start, self._window)
            if vector := self._vector(tokens, interrupted):
                vectors.append(vector)
            yield {}
        yield {"done": vectors}

    def _vector(self, tokens: list[int], interrupted: Callable[[], bool]) -> list[float] | None:
        if memory := llama.llama_get_memory(self._context):
            llama.llama_memory_clear(memory, False)
        array = (llama.llama_token * len(tokens))(*tokens)
        batch = llama.llama_batch_get_one(array, len(tokens))
        use_threads(self._context, self._threads)
        with abortable(self._context, interrupted):
            if (status := llama.llama_decode(self._context, batch)) == ABORTED:
                return None
        pointer: Any = status == 0 and llama.llama_get_embeddings_seq(self._context, 0)
        if not pointer:
            raise EngineError(f"it gave no embedding ({status}).")
        vector = np.ctypeslib.as_array(pointer, (llama.llama_model_n_embd_out(self._model),))
        if not 0 < (length := np.linalg.norm(vector)) < np.inf:
            raise EngineError("the model's weights are damaged. Delete the file, and get it again.")
        return list(map(float, vector / length))

    def _new_context(self, options: Options, pooling: int) -> Any:
        params = llama.llama_context_default_params()
        params.n_ctx = params.n_batch = params.n_ubatch = self._window
        params.n_threads = params.n_threads_batch = options["threads"]
        params.embeddings, params.pooling_type, params.no_perf = True, pooling, True
        if not (context := llama.llama_init_from_model(self._model, params)):
            raise EngineError("no context could be made for embeddings.")
        return context
