"""Grammars over one model's tokens."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from onyx_models._engine.calling.formats import CallFormat, Json
from onyx_models._engine.calling.grammar import call_grammar, quoted
from onyx_models._engine.messages import EngineError
from onyx_models._engine.vocabulary import Vocabulary

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer


class Matchers:
    """It costs nothing until a call begins. `pieces` splits a text at its control tokens."""

    def __init__(
        self, vocabulary: Vocabulary, pieces: Callable[[str], Iterable[tuple[str, bool]]]
    ) -> None:
        self.vocabulary = vocabulary
        self._spellings: tuple[str, dict[int, bytes]] = "", {}
        self._pieces = pieces

    def spellings(self, marks: str) -> dict[int, bytes]:
        """The control tokens that are spelled somewhere in `marks`."""
        if marks != self._spellings[0]:
            controls = self.vocabulary.controls.items()
            self._spellings = marks, {n: text.encode() for text, n in controls if text in marks}
        return self._spellings[1]

    def begin(
        self, form: CallFormat, tools: list[Json], written: bytes = b""
    ) -> "LLMatcher | None":
        """A matcher that has taken `written`, or `None` if no call goes on like that."""
        from llguidance import LLMatcher

        grammar = call_grammar(form, tools, self._literal)
        matcher = LLMatcher(self._tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise EngineError(f"the tools make no grammar: {matcher.get_error()[:300]}")
        tokens = self._tokenizer.greedy_tokenize(written.decode(errors="replace"))
        return matcher if matcher.consume_tokens(tokens) else None

    def for_json(self, schema: Json) -> "LLMatcher":
        from llguidance import LLMatcher

        return LLMatcher(self._tokenizer, LLMatcher.grammar_from_json_schema(schema), log_level=0)

    def _literal(self, text: str) -> str:
        return " ".join(
            f"<[{self.vocabulary.controls[piece]}]>" if is_control else quoted(piece)
            for piece, is_control in self._pieces(text)
        )

    @cached_property
    def _tokenizer(self) -> "LLTokenizer":
        from llguidance import LLTokenizer, TokenizerWrapper

        return LLTokenizer(TokenizerWrapper(_Described(self.vocabulary)), slices=[])


class _Described:
    """A vocabulary, in the shape that llguidance reads."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.bos_token_id = None
        self.eos_token_id = next(filter(vocabulary.ends_reply, vocabulary.controls.values()))
        self.special_token_ids = list(vocabulary.controls.values())
        self.tokens = [vocabulary.decode(token) for token in range(vocabulary.size)]
        for spelling, token in vocabulary.controls.items():
            self.tokens[token] = spelling.encode()

    def __call__(self, text: bytes) -> list[int]:
        return self._vocabulary.encode(text.decode(errors="replace"))
