"""The path that a model wrote on, in or above a code block."""

import re
from collections.abc import Callable

from attrs import frozen

from onyx_chat._apply.blocks import Block
from onyx_chat._apply.languages import language_of_file, language_of_label, suits

_LONGEST = 500
_ATTRIBUTE = re.compile(r"""\b(?:title|file|filename|path)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))""")
_COMMENT = re.compile(r"(?:#|//|--|;|/\*|<!--)(.*?)(?:\*/|-->)?")
_LABEL = re.compile(r"(?:(?:new|updated|modified) )?(?:file ?name|file ?path|file|path) ?:", re.I)
_LINE_NUMBERS = re.compile(r"(?::|#L)\d+(?:[-:]L?\d+)?$")
_PATH = re.compile(r"(?:[A-Za-z]:)?[\w.@+~/\\\[\]-]+")
_PRODUCT = re.compile(r"(node|next|nuxt|vue|react|express|three|d3|chart|angular)\.js", re.I)


@frozen
class Annotated:
    language: str
    path: str | None
    text: str
    comment: str = ""
    """The first line, if it only named the path and so was taken off `text`."""


def annotated(block: Block, exists: Callable[[str], bool]) -> Annotated:
    def is_path(text: str) -> bool:
        plausible = _PATH.fullmatch(text) and language_of_file(text)
        return bool(text) and (bool(plausible and not _PRODUCT.fullmatch(text)) or exists(text))

    label, path = _from_info(block.info[:_LONGEST], is_path)
    language = language_of_label(label)

    def names_the_block(text: str) -> bool:
        # "run.py" above a shell command, or above its output, says what was run.
        fits = language == "diff" or suits(language, text) or not language_of_file(text)
        return fits and is_path(text)

    first, _, rest = block.text.partition("\n")
    comment = _COMMENT.fullmatch(first.strip()) if len(first) < _LONGEST else None
    commented = _bare(comment[1]) if comment and not first.startswith("#!") else ""
    is_heading = language_of_file(commented) == "md" and first.startswith("#")
    if not is_heading and (commented == path or (path is None and names_the_block(commented))):
        text = rest.lstrip("\n")
        return Annotated(language, commented, text, block.text.removesuffix(text))
    if path is None and names_the_block(above := _bare(block.lead[:_LONGEST])):
        path = above
    return Annotated(language, path, block.text)


def _from_info(info: str, is_path: Callable[[str], bool]) -> tuple[str, str | None]:
    """The language's label, and the path."""
    label, *rest = re.split(r"[\s:{,]", info, maxsplit=1)
    if attribute := _ATTRIBUTE.search(info):
        path = _cleaned(attribute[1] or attribute[2] or attribute[3])
        declared = not attribute[0].startswith("title") or is_path(path)
        return "" if "=" in label else label, path if declared else None
    if re.search(r"[./\\]", label) and (is_path(_cleaned(info)) or label[0] in "./"):
        return "", _cleaned(info)
    if not rest or label.isdigit():  # `12:20:a.py` cites lines of a file.
        return label, None
    path = _cleaned(rest[0])
    # After a colon, one word is a path whatever it looks like; several need a known suffix.
    is_word = " " not in path and any(map(str.isalpha, path))
    declared = info[len(label)] == ":" and (is_word or language_of_file(path))
    return label, path if declared or is_path(path) else None


def _bare(line: str) -> str:
    """`line` without the marks of a heading or a list, emphasis, and a label such as "File:"."""
    line = re.sub(r"^(?:#+ |[-*] )?(?:\d+[.)] )?", "", line.strip())
    line = line.replace("*", "").replace("`", "").strip()
    if label := _LABEL.match(line):
        line = line[label.end() :]
    line = re.sub(r" \((?:new|updated|modified)(?: file)?\)$", "", line.rstrip(": "), flags=re.I)
    return _cleaned(line)


def _cleaned(path: str) -> str:
    return _LINE_NUMBERS.sub("", path.strip(" \t\"'`")).replace("\\", "/")
