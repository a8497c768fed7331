"""A token count without the model's tokenizer. It errs high, so that a prompt fits. Pure."""

import re

# A short run of lower-case letters, an indent, or any other single byte: many tokenizers spend a
# token on each digit, and fall back to bytes for scripts that they know little of.
_PIECE = re.compile(rb" ?[A-Z]?[a-z]{1,4}| ?[A-Z]| {1,4}|.", re.DOTALL)
# Letters that form no syllables, as in a hash or a minified name, merge poorly.
_CLUSTER = re.compile(rb"[b-df-hj-np-tv-xz]{3}|[jqxz]")


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    return len(_PIECE.findall(data)) + len(_CLUSTER.findall(data))
