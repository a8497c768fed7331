"""The fill-in-the-middle formats: which one a model speaks, and a prompt in it."""

# ruff: noqa: RUF001

import re
from collections.abc import Sequence

from attrs import evolve, field, frozen

from onyx_fim._languages import language_of
from onyx_kernel import Control, Model

_SLOTS = ("{prefix}", "{suffix}", "{path}")


@frozen
class FimTemplate:
    """A fill-in-the-middle format."""

    name: str
    layout: tuple[str, ...]
    """Control tokens, white space, and the slots `{prefix}`, `{suffix}` and `{path}`."""
    ends: tuple[str, ...] = ()
    """The tokens that end a completion."""
    named: str = field(default="(?!)", kw_only=True)
    """A regex for its models' names, in lower case and without `-`, `_` or spaces."""
    separates_files: bool = field(default=False, kw_only=True)
    """Other files come in Qwen's repository format, and not as comments."""
    line_in_middle: bool = field(default=False, kw_only=True)
    """The prefix ends with a whole line, for a model that stumbles on a cut inside a token."""

    @property
    def tokens(self) -> tuple[str, ...]:
        return tuple(part for part in self.layout if part.strip() and part not in _SLOTS)


@frozen
class Snippet:
    """What the model is shown of another file."""

    path: str
    text: str


@frozen
class Gap:
    """The text round the cursor: `prefix`, `typed`, the cursor, `suffix`.

    `typed` is given as the start of the model's own answer. There it can grow without the suffix
    being read again.
    """

    prefix: str
    typed: str
    suffix: str


_PIPED = ("<|fim_prefix|>", "{prefix}", "<|fim_suffix|>", "{suffix}", "<|fim_middle|>")
PREFIX_ONLY = FimTemplate("none", ("{prefix}",))
_FAMILIES = (
    FimTemplate(
        "qwen",
        _PIPED,
        ("<|endoftext|>", "<|fim_pad|>", "<|file_sep|>", "<|im_end|>", "<|repo_name|>"),
        named="qwen.*coder|codeqwen",
        separates_files=True,
    ),
    FimTemplate(
        "codegemma", _PIPED, ("<|file_separator|>", "<eos>", "<end_of_turn>"), named="codegemma"
    ),
    FimTemplate(
        "granite",
        ("<|filename|>", "{path}", "\n", *_PIPED),
        ("<|end_of_text|>", "<|fim_pad|>", "<|filename|>", "<|reponame|>"),
        named="granite4",
        line_in_middle=True,
    ),
    FimTemplate(
        "starcoder",
        ("<fim_prefix>", "{prefix}", "<fim_suffix>", "{suffix}", "<fim_middle>"),
        ("<|endoftext|>", "<file_sep>"),
        named="starcoder|stablecode|granite(?:3|.*code)",
    ),
    FimTemplate(
        "mellum",
        (
            *("<filename>", "{path}", "\n"),
            *("<fim_suffix>", "{suffix}", "<fim_prefix>", "{prefix}", "<fim_middle>"),
        ),
        ("<|endoftext|>",),
        named="mellum",
    ),
    FimTemplate(
        "codellama",
        ("<PRE>", " ", "{prefix}", " ", "<SUF>", "{suffix}", " ", "<MID>"),
        ("<EOT>",),
        named="codellama",
    ),
    FimTemplate(
        "deepseek",
        ("<｜fim▁begin｜>", "{prefix}", "<｜fim▁hole｜>", "{suffix}", "<｜fim▁end｜>"),
        ("<｜end▁of▁sentence｜>",),
        named="deepseek.*coder",
    ),
    FimTemplate(
        "codestral", ("[SUFFIX]", "{suffix}", "[PREFIX]", "{prefix}"), ("</s>",), named="codestral"
    ),
    FimTemplate(
        "seedcoder",
        ("<[fim-suffix]>", "{suffix}", "<[fim-prefix]>", "{prefix}", "<[fim-middle]>"),
        ("<[end▁of▁sentence]>",),
        named="seedcoder",
    ),
)
TEMPLATES = {template.name: template for template in (*_FAMILIES, PREFIX_ONLY)}


def choose(setting: str, model: Model, added: Sequence[FimTemplate] = ()) -> FimTemplate:
    """A model's tokens decide where they are known, and its name where they are not."""
    families, name = (*added, *_FAMILIES), re.sub(r"[-_ ]", "", model.name.lower())
    named = [family for family in families if re.search(family.named, name)]

    def fit(family: FimTemplate) -> tuple[bool, bool, int]:
        ends = model.controls & {*family.ends}
        is_whole = len(ends) == len(family.ends)
        return is_whole and family in added, is_whole and family in named, len(ends)

    if setting != "auto":
        chosen = TEMPLATES[setting]
    elif model.controls:
        spoken = (family for family in families if _speaks(model, family))
        chosen = max(spoken, key=fit, default=PREFIX_ONLY)
    else:
        chosen = named[0] if named else PREFIX_ONLY
    if chosen.separates_files and model.controls and "<|file_sep|>" not in model.controls:
        return evolve(chosen, separates_files=False)
    return chosen


def render(
    template: FimTemplate, gap: Gap, path: str, related: Sequence[Snippet] = (), project: str = ""
) -> tuple[str | Control, ...]:
    head: list[str | Control] = []
    cut = gap.prefix.rfind("\n") + 1 if template.line_in_middle else len(gap.prefix)
    prefix, typed = gap.prefix[:cut], gap.prefix[cut:] + gap.typed
    if related and template.separates_files:
        head = [Control("<|repo_name|>"), f"{project}\n"]
        for snippet in related:
            head += [Control("<|file_sep|>"), f"{snippet.path}\n{snippet.text}\n"]
        head += [Control("<|file_sep|>"), f"{path}\n"]
    elif related:
        prefix = _as_comments(related, path) + prefix
    slots = {"{prefix}": prefix, "{suffix}": gap.suffix, "{path}": path}
    body = (Control(p) if p in template.tokens else slots.get(p, p) for p in template.layout)
    return tuple(part for part in (*head, *body, typed) if part)


def _speaks(model: Model, family: FimTemplate) -> bool:
    # SentencePiece spells a token's leading space as this block.
    return all({token, f"▁{token}", f" {token}"} & model.controls for token in family.tokens)


def _as_comments(related: Sequence[Snippet], path: str) -> str:
    mark = language_of(path).comment or "#"
    files = (f"From {snippet.path}:\n{snippet.text}" for snippet in related)
    lines = "\n\n".join(files).split("\n")
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in lines) + "\n"
