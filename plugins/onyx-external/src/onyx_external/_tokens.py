"""A token count without the model's tokenizer. It errs high, so that a prompt fits. Pure."""

import re

_PIECE = re.compile(
    rb"(?: |(?<![A-Za-z0-9]))[A-Za-z][a-z]{0,3}"  # The start of a word.
    rb"|[a-z]{1,2}"  # The rest of it: outside English, words break into small parts.
    rb"| {1,8}"
    rb"|.",  # A digit, a sign, or one byte of a script that the tokenizer may hardly know.
    re.DOTALL,
)
# Letters that English seldom uses, or that form no syllables, as in a hash, merge poorly.
_CLUSTER = re.compile(rb"[b-df-hj-np-tv-xz]{3}|[jkqxz]")


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    return len(_PIECE.findall(data)) + len(_CLUSTER.findall(data))
