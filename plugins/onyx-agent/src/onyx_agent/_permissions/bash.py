"""Takes a command line apart with tree-sitter.

Its grammar is looser than bash: it skips some characters, and takes some commands for plain text.
So only known kinds of node are believed, and only if their text and the gaps between them are
as expected. Anything else is a `Doubt`, and is still searched for commands to deny.
"""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from onyx_agent._permissions.parts import Command, Doubt, Part, Redirection, Word

_DEEPEST = 100
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
    *("command_substitution", "process_substitution", "variable_assignments"),
}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignment"}
_REDIRECTIONS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_GAP_IN_A_COMMAND = re.compile(rb"(?:[ \t](?:\\\n)*)*")
_GAP_BETWEEN_COMMANDS = re.compile(rb"(?:[ \t\n](?:\\\n)*)*")
_BARE = re.compile(r"""(?:[^\s\\'"`$;&|<>()]|\\[^\n])+""")
_QUOTED = re.compile(r"""(?:[^"\\`$]|\\.|\$(?=[\s/|)]|\Z))*""", re.DOTALL)
_PLAIN_EXPANSION = re.compile(
    r"""\s*\$(?: \w+ | [?$!#@*] | \{\w+(?:(?::-|[%\#]{1,2})[\w./*-]*)?\} | \(\([\d\s+*/%-]+\)\)
               | '(?:[^'\\]|\\.)*' ) | \{\d+\.\.\d+\}""",
    re.VERBOSE,
)
_EXPANDS = re.compile(r"[*?\[]|\{(?!\})|(?:^|[=:])~")


def parse(line: str) -> list[Part]:
    reader = _Reader(line.encode(errors="replace"))
    root = Parser(Language(tree_sitter_bash.language())).parse(reader.source).root_node
    edges = reader.source[: root.start_byte] + reader.source[root.end_byte :]
    if root.has_error or edges.strip() or _CONTROL.search(line):
        reader.doubt(root)
    reader.statement(root, 0)
    return reader.parts


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.parts: list[Part] = []

    def doubt(self, node: Node) -> None:
        self.parts.append(Doubt(self._text(node)))

    def statement(self, node: Node, depth: int, more: Sequence[Word] = ()) -> None:
        """`more` holds the arguments that follow a redirection."""
        if depth > _DEEPEST:
            self.doubt(node)
        elif node.type in _COMMANDS:
            self._command(node, depth, more)
        elif more or _is_misread(node.type, self._text(node)):
            self._search(node, depth)
        elif node.type in _GROUPS:
            self._check_gaps(node, _GAP_BETWEEN_COMMANDS)
            for child in node.named_children:
                self.statement(child, depth + 1)
        elif node.type == "redirected_statement":
            self._redirected(node, depth)
        elif node.type == "for_statement":
            self._loop(node, depth)
        elif node.type == "test_command" and node.children[0].type == "[":
            self.parts.append(Command((Word("test"), *self._operands(node, depth)[1:-1])))
        elif node.type != "comment" or self.source[: node.start_byte][-1:].strip():
            self._search(node, depth)

    def _search(self, node: Node, depth: int) -> None:
        self.doubt(node)
        for child in node.named_children:
            self.statement(child, depth + 1)

    def _command(self, node: Node, depth: int, more: Sequence[Word]) -> None:
        words: list[Word] = []
        assignments: list[Word] = []
        is_assignment = node.type == "variable_assignment"
        self._check_gaps(node, _GAP_IN_A_COMMAND, apart=not is_assignment)
        for child in [node] if is_assignment else node.children:
            if child.type in _REDIRECTIONS:
                words += self._redirection(child, depth + 1)
            elif child.type == "variable_assignment" and not words:
                assignments.append(self._word(child, depth + 1))
            else:
                words.append(self._word(child, depth + 1))
        self.parts.append(Command((*words, *more), tuple(assignments)))

    def _redirected(self, node: Node, depth: int) -> None:
        self._check_gaps(node, _GAP_IN_A_COMMAND)
        redirections = [child for child in node.children if child.type in _REDIRECTIONS]
        more = [word for child in redirections for word in self._redirection(child, depth + 1)]
        if body := node.child_by_field_name("body"):
            self.statement(body, depth + 1, more)
        elif more:
            self.parts.append(Command(tuple(more)))

    def _loop(self, node: Node, depth: int) -> None:
        self._check_gaps(node, _GAP_BETWEEN_COMMANDS)
        for child in node.named_children:
            if child.type == "variable_name":
                self.parts.append(Command((), (Word(f"{self._text(child)}=", False),)))
            elif child.type == "do_group":
                self.statement(child, depth + 1)
            else:
                self._word(child, depth + 1)

    def _operands(self, node: Node, depth: int) -> list[Word]:
        if node.type in ("test_command", "unary_expression", "binary_expression"):
            self._check_gaps(node, _GAP_IN_A_COMMAND, apart=True)
            if depth < _DEEPEST:
                return [w for child in node.children for w in self._operands(child, depth + 1)]
        return [self._word(node, depth)]

    def _redirection(self, node: Node, depth: int) -> list[Word]:
        """Returns the arguments that the grammar took for further targets."""
        if node.type == "heredoc_redirect":
            self._here_document(node, depth)
            return []
        self._check_gaps(node, _GAP_IN_A_COMMAND)
        operator = next((child.type for child in node.children if not child.is_named), "")
        named = [child for child in node.named_children if child.type != "file_descriptor"]
        if any(left.end_byte == right.start_byte for left, right in pairwise(named)):
            self.doubt(node)
        words = [self._word(child, depth + 1) for child in named]
        if operator.endswith("&-") or not words:
            return words
        target = words[0]
        if operator == "<<<" or (operator.endswith("&") and target.text.isdecimal()):
            return words[1:]
        # Bash expands the target of >& twice, so there even quoted text can run.
        is_plain = not operator.endswith("&") or re.fullmatch(r"[\w./-]+", target.text)
        if not (target.is_literal and is_plain):
            self.doubt(node)
        self.parts.append(Redirection(target.text, writes=">" in operator))
        return words[1:]

    def _here_document(self, node: Node, depth: int) -> None:
        for child in node.named_children:
            if child.type in _REDIRECTIONS:
                if self._redirection(child, depth + 1):
                    self.doubt(child)
            elif child.type == "heredoc_body":
                for inner in child.named_children:
                    if inner.type in _SUBSTITUTIONS:
                        self.statement(inner, depth + 1)
            elif child.type not in ("heredoc_start", "heredoc_end"):
                self.statement(child, depth + 1)
        body = next((child for child in node.children if child.type == "heredoc_body"), node)
        header = self.source[node.start_byte : (body.prev_sibling or node).end_byte]
        rest = self.source[node.start_byte + len(header) : node.end_byte + 1]
        if not _is_plain_here_document(header, rest):
            self.doubt(node)

    def _word(self, node: Node, depth: int) -> Word:
        written = self._text(node)
        pieces = self._pieces(node, depth)
        if re.fullmatch(r"\{\w\S*\}[<>]", self._between(node.start_byte, node.end_byte + 1)):
            self.doubt(node)  # {PATH}>file sets PATH.
        # Quoted text stands in as a letter, so that only bare characters can expand.
        bare = "".join(text if is_bare else "q" for text, is_bare in pieces if text is not None)
        text = "".join(text or "" for text, _ in pieces)
        if re.match("~(/|$)", bare):
            text, bare = os.path.expanduser(text), bare[1:]
        if any(text is None for text, _ in pieces):
            return Word(written, False)
        return Word(text, not _EXPANDS.search(bare) or written in ("[", "]"))

    def _pieces(self, node: Node, depth: int) -> list[tuple[str | None, bool]]:
        """Each text, or `None` if only bash can tell it, and whether it was unquoted."""
        text = self._text(node)
        if node.type in ("command_name", "concatenation", "variable_assignment"):
            self._check_gaps(node, re.compile(b""))
            return [piece for child in node.children for piece in self._pieces(child, depth + 1)]
        if node.type == "variable_name" and not re.fullmatch(r"(?a)(?!\d)\w+", text):
            self.doubt(node)
        if node.type == "raw_string":
            return [(text[1:-1], False)]
        if node.type == "string":
            return self._double_quoted(node, depth)
        if not node.children and _BARE.fullmatch(text):
            found = re.findall(r"\\(.)|([^\\]+)", text)
            return [(escaped or plain, bool(plain)) for escaped, plain in found]
        if node.type in _SUBSTITUTIONS and not re.match(r"(?s)\s*(\$`|`.*(\\|#|`.))", text):
            self.statement(node, depth + 1)
        elif not _PLAIN_EXPANSION.fullmatch(text):
            self._search(node, depth)
        return [(None, False)]

    def _double_quoted(self, node: Node, depth: int) -> list[tuple[str | None, bool]]:
        inner = [child for child in node.named_children if child.type != "string_content"]
        starts = [node.start_byte + 1, *(child.end_byte for child in inner)]
        ends = [*(child.start_byte for child in inner), node.end_byte - 1]
        texts = [self._between(start, end) for start, end in zip(starts, ends, strict=True)]
        if not all(map(_QUOTED.fullmatch, texts)):
            self.doubt(node)
        if inner:
            return [piece for child in inner for piece in self._pieces(child, depth + 1)]
        return [(re.sub(r'\\(?:([$`"\\])|\n)', r"\1", texts[0]), False)]

    def _check_gaps(self, node: Node, allowed: re.Pattern[bytes], *, apart: bool = False) -> None:
        for left, right in pairwise(node.children):
            gap = self.source[left.end_byte : right.start_byte]
            touching = apart and not gap and right.type not in _REDIRECTIONS
            if touching or not allowed.fullmatch(gap):
                self.doubt(node)
                return

    def _text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def _between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")


def _is_misread(kind: str, text: str) -> bool:
    """Arithmetic can run a variable's value, and `!x` and `{x` are names of programs."""
    return kind in _GROUPS and bool(re.match(r"\$?\(\(|[!{]\S", text))


def _is_plain_here_document(header: bytes, rest: bytes) -> bool:
    """Whether bash ends it where the grammar did, and runs nothing inside it."""
    start = re.fullmatch(rb"""<<(-?) *(['"]?)(\w+)\2(?: [^\n]*)?""", header)
    if not start or not re.match(rb" *\n", rest):
        return False
    dash, quote, delimiter = start.groups()
    *lines, last = rest.removesuffix(b"\n").split(b"\n")
    return (
        (last.lstrip(b"\t") if dash else last) == delimiter
        and not any(line.lstrip().startswith(delimiter) for line in lines)
        and bool(quote or not re.search(rb"[`\\]|\$[({\[]", rest))
    )
