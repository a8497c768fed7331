"""A raw prompt as the one string that a server takes. Pure."""

import re
from collections.abc import Generator, Iterable

from onyx_external._wire import Piece
from onyx_kernel import Control, Finish, RawPrompt

_JOINER = "\u2060"
_MOST_STOPS = 4  # vLLM and OpenAI reject more. The kernel applies them all.
_USUAL_CONTROLS = (
    r"<[|\uff5c][^\s<>]{1,60}>",
    r"<\[[^\s<>]{1,60}\]>",
    r"<(?:/?s|[be]os|unk|pad|EOT|PRE|SUF|MID|filename|(?:fim|file|repo|start_of|end_of)_\w{1,20})>",
    r"\[/?(?:INST|PREFIX|SUFFIX|MIDDLE)\]",
)


def text_of(prompt: RawPrompt) -> str:
    """A server finds control tokens anywhere, so their spellings in the user's text are broken.

    A last space is left off, since it belongs to the token that the model is about to write.
    """
    own = [part.spelling for part in prompt.parts if isinstance(part, Control)]
    spellings = [re.escape(spelling) for spelling in (*own, *prompt.markers) if spelling[1:]]
    control = re.compile("|".join([*spellings, *_USUAL_CONTROLS]))
    text = "".join(
        part.spelling if isinstance(part, Control) else control.sub(_broken, part)
        for part in prompt.parts
    )
    return text[:-1] if _ends_with_a_space(prompt) else text


def stops_of(prompt: RawPrompt) -> list[str]:
    # A stop could match the space that the reply repeats, which is no part of its text.
    return [stop for stop in prompt.stop if stop and stop[0] != " "][:_MOST_STOPS]


def restored(prompt: RawPrompt, pieces: Iterable[Piece]) -> Generator[str | Finish, None, None]:
    """The reply, as if `text_of` had changed nothing."""
    repeated = " " if _ends_with_a_space(prompt) else ""
    has_own_joiner = any(isinstance(part, str) and _JOINER in part for part in prompt.parts)
    for piece in pieces:
        if isinstance(piece, Finish):
            yield piece
        elif isinstance(piece, str) and prompt.max_tokens:
            yield (piece if has_own_joiner else piece.replace(_JOINER, "")).removeprefix(repeated)
            repeated = ""


def _broken(spelling: re.Match[str]) -> str:
    return f"{spelling[0][0]}{_JOINER}{spelling[0][1:]}"


def _ends_with_a_space(prompt: RawPrompt) -> bool:
    return any(isinstance(last, str) and last.endswith(" ") for last in prompt.parts[-1:])
