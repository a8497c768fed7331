"""The usual ways to search code: BM25, dense, and their fusion, over windows of 40 lines."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_WINDOW, _MOST_TOKENS, _BATCH, _FUSION_K = 40, 256, 8, 60


class Baselines:
    def __init__(self, files: dict[str, str], model: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import bm25s  # type: ignore[import-untyped]
        import onnxruntime  # type: ignore[import-untyped]
        import tokenizers

        self._paths, texts = [], []
        for path, text in files.items():
            lines = text.splitlines()
            for at in range(0, len(lines), _WINDOW):
                self._paths.append(path)
                texts.append("\n".join([path, *lines[at : at + _WINDOW]]))
        self._bm25 = bm25s.BM25()
        self._bm25.index([_words(text) for text in texts], show_progress=False)

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model / "onnx/model.onnx", options)
        self._tokenizer = tokenizers.Tokenizer.from_file(model / "tokenizer.json").compile()
        self._padding, self._cut = tokenizers.Padding(), tokenizers.Truncation(_MOST_TOKENS)
        order = np.argsort([len(text) for text in texts])
        batches = np.array_split(order, len(order) // _BATCH + 1)
        vectors = np.concatenate([self._embed([texts[n] for n in batch]) for batch in batches])
        self._vectors = vectors[np.argsort(order)]

    def top_five(self, query: str) -> dict[str, list[str]]:
        scores = {
            "dense": self._vectors @ self._embed([query])[0],
            "bm25": self._bm25.get_scores(_words(query) or [""]),
        }
        scores["fused"] = sum(
            1 / (_FUSION_K + 1 + (-s).argsort().argsort()) for s in scores.values()
        )
        return {name: [self._paths[n] for n in (-s).argsort()[:5]] for name, s in scores.items()}

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode_batch(texts, padding=self._padding, truncation=self._cut)
        ids = np.array([encoding.ids for encoding in encoded], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = (self._session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]
