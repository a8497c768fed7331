"""Syntax trees of source files, and what they define. Needs the kernel's `syntax` extra.

It reads Python, JavaScript, TypeScript, Go, Rust, Java, C, C++, C# and Ruby, by a file's suffix.
"""

from __future__ import annotations

import re
import time
from functools import cache
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

from attrs import frozen

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tree_sitter import Language, Node, Tree

__all__ = ["Definition", "definitions", "is_supported", "parse"]

_GRAMMARS = {
    suffix: grammar
    for grammar, suffixes in {
        "c.language": ".c",
        "c_sharp.language": ".cs",
        "cpp.language": ".cc .cpp .cxx .h .hh .hpp .hxx",
        "go.language": ".go",
        "java.language": ".java",
        "javascript.language": ".js .jsx .cjs .mjs",
        "python.language": ".py .pyi .pyw",
        "ruby.language": ".rb .rake",
        "rust.language": ".rs",
        "typescript.language_tsx": ".tsx",
        "typescript.language_typescript": ".ts .cts .mts",
    }.items()
    for suffix in suffixes.split()
}

# The grammars' node types. No two languages use one name for different things.
_FUNCTIONS = {
    *("constructor_declaration", "function_declaration", "function_definition", "function_item"),
    *("function_signature_item", "generator_function_declaration", "macro_definition", "method"),
    *("method_declaration", "method_definition", "method_signature", "singleton_method"),
    *("abstract_method_signature", "function_signature", "property_declaration"),
}
_TYPES = {
    *("abstract_class_declaration", "class", "class_declaration", "class_definition", "enum_item"),
    *("enum_declaration", "impl_item", "interface_declaration", "mod_item", "module", "type_item"),
    *("record_declaration", "struct_declaration", "struct_item", "trait_item", "type_alias"),
    *("type_alias_declaration", "type_definition", "type_spec", "union_item"),
}
_TYPES_WITH_BODY = {"class_specifier", "enum_specifier", "struct_specifier", "union_specifier"}
_BINDINGS = {"field_definition", "public_field_definition", "variable_declarator"}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_KEYWORD_HOLDERS = {"lexical_declaration", "type_declaration", "variable_declaration"}
_COMMENTS = {"block_comment", "comment", "documentation_comment", "line_comment"}
_PREAMBLES = {*_COMMENTS, "attribute_item", "decorator"}
_BLOCK_OPENING = re.compile(rb"\{\r?\n")

_MOST_CHARACTERS = 2 << 20
_MOST_SECONDS = 2.0
_DEEPEST = 64
_LONGEST_SIGNATURE = 160
_READ_SIZE = 1024


@frozen
class Definition:
    """A function, method or type. Lines count from 1, end at `\\n`, and include both ends."""

    name: str
    enclosing: tuple[str, ...]
    """The names of the definitions around it, outermost first."""
    start_line: int
    """The first line of the decorators and comments that stand directly above it, or its own."""
    end_line: int
    signature: str
    """On one line, and shortened if it is long."""


def is_supported(path: str | PurePath) -> bool:
    """Whether there is a grammar for the file's language."""
    return PurePath(path).suffix.lower() in _GRAMMARS


def parse(path: str | PurePath, text: str) -> Tree | None:
    """The tree, or `None` for another language, over 2 MB, or text that takes over two seconds.

    Offsets count the bytes of `text.encode(errors="replace")`.
    """
    if not is_supported(path) or len(text) > _MOST_CHARACTERS:
        return None
    from tree_sitter import Parser

    parser = Parser(_language(_GRAMMARS[PurePath(path).suffix.lower()]))
    source, deadline = text.encode(errors="replace"), time.thread_time() + _MOST_SECONDS

    def read(offset: int, _point: object) -> bytes:
        # Recovery from errors can be quadratic. An early end of the text stops it.
        return source[offset : offset + _READ_SIZE] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    return tree if time.thread_time() < deadline else None


def definitions(path: str | PurePath, text: str) -> list[Definition]:
    """In the order of the text, without those inside functions. Empty where `parse` gives up."""
    tree = parse(path, text)
    return list(_walk(tree.root_node, text.encode(errors="replace"))) if tree else []


@cache
def _language(grammar: str) -> Language:
    from tree_sitter import Language

    package, function = grammar.split(".")
    return Language(getattr(import_module(f"tree_sitter_{package}"), function)())


def _walk(root: Node, source: bytes) -> Iterator[Definition]:
    preambles: dict[int, int] = {}  # From the last line of each run to its first.
    waiting: list[tuple[Node, int, tuple[str, ...], int]] = [(root, 0, (), 0)]
    while waiting:
        node, opening, enclosing, depth = waiting.pop()
        first = node.start_point[0] + 1
        if _is_preamble(node, source):
            preambles[_last_line(node)] = preambles.get(first - 1, first)
            continue
        is_function = _is_function(node)
        if (is_function or _is_type(node)) and (named := _name(node)):
            name = _one_line(source, named.start_byte, named.end_byte)
            signature = _signature(node, named, opening, source)
            start = preambles.get(first - 1, first)
            yield Definition(name, enclosing, start, _last_line(node), signature)
            enclosing = (*enclosing, name)
        if not is_function and depth < _DEEPEST:
            children = node.named_children
            openings = [child.start_byte for child in children]
            if node.type in _KEYWORD_HOLDERS:
                openings[:1] = [node.start_byte]
            pairs = zip(children, openings, strict=False)
            waiting += reversed([(child, at, enclosing, depth + 1) for child, at in pairs])


def _is_preamble(node: Node, source: bytes) -> bool:
    if node.type not in _PREAMBLES:
        return node.type == "template_parameter_list"
    column = node.start_point[1]
    before = source[node.start_byte - min(column, _LONGEST_SIGNATURE) : node.start_byte]
    return not before.removeprefix(b"\xef\xbb\xbf").strip()


def _is_function(node: Node) -> bool:
    if node.type in _BINDINGS:
        value = node.child_by_field_name("value")
        return value is not None and value.type in _FUNCTION_VALUES
    if node.type in ("declaration", "field_declaration"):  # In C, a prototype.
        return any(part.type == "function_declarator" for part in _declarators(node))
    return node.type in _FUNCTIONS


def _is_type(node: Node) -> bool:
    if node.type in _TYPES_WITH_BODY:
        return node.child_by_field_name("body") is not None
    return node.type in _TYPES


def _declarators(node: Node) -> list[Node]:
    """In C a name lies inside its pointers and parameter lists. The name comes last."""
    found: list[Node] = []
    inner = node.child_by_field_name("declarator")
    while inner and len(found) < _DEEPEST:
        found.append(inner)
        if inner.type in ("reference_declarator", "parenthesized_declarator"):
            inner = inner.named_child(0) if inner.named_child_count else None
        else:
            inner = inner.child_by_field_name("declarator")
    return found


def _name(node: Node) -> Node | None:
    if node.type == "impl_item":
        implemented = node.child_by_field_name("type")
        return implemented and (implemented.child_by_field_name("type") or implemented)
    named = node.child_by_field_name("name") or node.child_by_field_name("property")
    return named or next(reversed(_declarators(node)), None)


def _signature(node: Node, name: Node, opening: int, source: bytes) -> str:
    """From the line of the name, which leaves out annotations, up to the body."""
    value = node.child_by_field_name("value") or node
    body = node.child_by_field_name("body") or value.child_by_field_name("body")
    start = max(opening, name.start_byte - name.start_point[1])
    end = body.start_byte if body else node.end_byte
    for child in node.children[:_DEEPEST]:
        if child.type in _COMMENTS and child.start_byte > name.start_byte:
            end = min(end, child.start_byte)
    if not body and (brace := _BLOCK_OPENING.search(source, start, end)):
        end = brace.start()
    return _one_line(source, start, end).lstrip("} ").rstrip(" {:;")


def _one_line(source: bytes, start: int, end: int) -> str:
    text = source[start : min(end, start + 8 * _LONGEST_SIGNATURE)].decode(errors="ignore")
    line = " ".join(text.split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return line if len(line) <= _LONGEST_SIGNATURE else line[: _LONGEST_SIGNATURE - 3] + "..."


def _last_line(node: Node) -> int:
    """A node that takes in its final line break ends on the line before."""
    row, column = node.end_point
    return row + 1 if column else row
