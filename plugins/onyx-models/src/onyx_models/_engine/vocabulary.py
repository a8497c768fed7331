"""Text to tokens and back."""

import ctypes
from collections.abc import Iterable
from typing import Any

import llama_cpp as llama

_NOT_TEXT = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN


class Vocabulary:
    def __init__(self, model: Any) -> None:
        self._vocab: Any = llama.llama_model_get_vocab(model)
        self.size = llama.llama_vocab_n_tokens(self._vocab)
        self.controls = {
            self._spelling(token): token
            for token in range(self.size)
            if llama.llama_vocab_get_attr(self._vocab, token) & _NOT_TEXT
        }
        self.bos = self._spelling(llama.llama_vocab_bos(self._vocab))
        self.eos = self._spelling(llama.llama_vocab_eos(self._vocab))
        self._buffer = ctypes.create_string_buffer(1024)

    def encode(self, text: str) -> list[int]:
        """Plain text: it never yields a control token."""
        return self._tokenize(text, framed=False)

    def encode_framed(self, text: str, limit: int) -> list[int]:
        """Between the marks that the model puts round a text. Past `limit`, it loses its end."""
        tokens = self._tokenize(text, framed=True)
        if len(tokens) <= limit:
            return tokens
        has_end_mark = tokens[-1] != self.encode(text)[-1]
        return [*tokens[: limit - 1], tokens[-1]] if has_end_mark else tokens[:limit]

    def encode_prompt(self, pieces: Iterable[tuple[str, bool]]) -> list[int]:
        tokens: list[int] = []
        for text, is_control in pieces:
            if is_control:
                tokens.append(self.controls[text])
                continue
            if tokens and self._has(tokens[-1], llama.LLAMA_TOKEN_ATTR_RSTRIP):
                text = text.lstrip()
            tokens += self.encode(text)
        bos = llama.llama_vocab_bos(self._vocab)
        needs_bos = llama.llama_vocab_get_add_bos(self._vocab) and tokens[:1] != [bos]
        return [bos, *tokens] if needs_bos else tokens

    def decode(self, token: int) -> bytes:
        """Nothing for a control token. A character may span several tokens."""
        size = llama.llama_token_to_piece(self._vocab, token, self._buffer, 1024, 0, False)
        return self._buffer.raw[: max(size, 0)]

    def ends_reply(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocab, token))

    def _tokenize(self, text: str, *, framed: bool) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama.llama_token * (len(data) + 4))()
        count = llama.llama_tokenize(
            self._vocab, data, len(data), tokens, len(tokens), framed, False
        )
        return list(tokens[:count])

    def _has(self, token: int, attribute: int) -> bool:
        return bool(llama.llama_vocab_get_attr(self._vocab, token) & attribute)

    def _spelling(self, token: int) -> str:
        if token < 0:
            return ""
        return str(llama.llama_vocab_get_text(self._vocab, token).decode(errors="replace"))
