"""The fill-in-the-middle formats: which one a model speaks, and a prompt in it."""

# ruff: noqa: RUF001

import re
from collections.abc import Sequence

from attrs import field, frozen

from onyx_fim._languages import language_of
from onyx_kernel import Control, Model

_SLOTS = ("{prefix}", "{suffix}")


@frozen
class Template:
    name: str
    layout: tuple[str, ...]
    """Slots, spaces and control tokens."""
    ends: tuple[str, ...] = ()
    named: str = field(default="(?!)", kw_only=True)
    """Matches the names of its models, for servers that do not tell a model's tokens."""
    separates_files: bool = field(default=False, kw_only=True)

    @property
    def tokens(self) -> tuple[str, ...]:
        return tuple(part for part in self.layout if part.strip() and part not in _SLOTS)


@frozen
class Excerpt:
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
PREFIX_ONLY = Template("none", ("{prefix}",))
_FAMILIES = (
    Template(
        "qwen",
        _PIPED,
        ("<|endoftext|>", "<|fim_pad|>", "<|file_sep|>", "<|im_end|>", "<|repo_name|>"),
        named="qwen.*coder|codeqwen",
        separates_files=True,
    ),
    Template(
        "codegemma", _PIPED, ("<|file_separator|>", "<eos>", "<end_of_turn>"), named="codegemma"
    ),
    Template(
        "starcoder",
        ("<fim_prefix>", "{prefix}", "<fim_suffix>", "{suffix}", "<fim_middle>"),
        ("<|endoftext|>", "<file_sep>"),
        named="starcoder",
    ),
    Template(
        "codellama",
        ("<PRE>", " ", "{prefix}", " ", "<SUF>", "{suffix}", " ", "<MID>"),
        ("<EOT>",),
        named="codellama",
    ),
    Template(
        "deepseek",
        ("<｜fim▁begin｜>", "{prefix}", "<｜fim▁hole｜>", "{suffix}", "<｜fim▁end｜>"),
        ("<｜end▁of▁sentence｜>",),
        named="deepseek.*coder",
    ),
    Template(
        "codestral", ("[SUFFIX]", "{suffix}", "[PREFIX]", "{prefix}"), ("</s>",), named="codestral"
    ),
    Template(
        "seedcoder",
        ("<[fim-suffix]>", "{suffix}", "<[fim-prefix]>", "{prefix}", "<[fim-middle]>"),
        ("<[end▁of▁sentence]>",),
        named="seedcoder",
    ),
)
TEMPLATES = {template.name: template for template in (*_FAMILIES, PREFIX_ONLY)}


def choose(setting: str, model: Model) -> Template:
    if setting != "auto":
        return TEMPLATES[setting]
    if model.controls:
        spoken = [family for family in _FAMILIES if _speaks(model, family)]
        return max(spoken, key=lambda f: len(model.controls & {*f.ends}), default=PREFIX_ONLY)
    name = re.sub(r"[-_ ]", "", model.name.lower())
    return next((family for family in _FAMILIES if re.search(family.named, name)), PREFIX_ONLY)


def render(
    template: Template, gap: Gap, path: str, related: Sequence[Excerpt] = (), project: str = ""
) -> tuple[str | Control, ...]:
    head: list[str | Control] = []
    prefix = gap.prefix
    if related and template.separates_files:
        head = [Control("<|repo_name|>"), f"{project}\n"]
        for excerpt in related:
            head += [Control("<|file_sep|>"), f"{excerpt.path}\n{excerpt.text}\n"]
        head += [Control("<|file_sep|>"), f"{path}\n"]
    elif related:
        prefix = _as_comments(related, path) + prefix
    slots = {"{prefix}": prefix, "{suffix}": gap.suffix, " ": " "}
    body = (slots[part] if part in slots else Control(part) for part in template.layout)
    return tuple(part for part in (*head, *body, gap.typed) if part)


def _speaks(model: Model, family: Template) -> bool:
    # SentencePiece spells a token's leading space as this block.
    return all({token, f"▁{token}", f" {token}"} & model.controls for token in family.tokens)


def _as_comments(related: Sequence[Excerpt], path: str) -> str:
    mark = language_of(path).comment or "#"
    files = (f"From {excerpt.path}:\n{excerpt.text}" for excerpt in related)
    lines = "\n\n".join(files).split("\n")
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in lines) + "\n"
