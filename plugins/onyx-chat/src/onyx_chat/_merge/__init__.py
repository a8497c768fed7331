"""Puts a model's text into a file's, with no model call and no I/O. Start at `edit.py`."""

from onyx_chat._merge.cells import is_one_cell, with_cell
from onyx_chat._merge.checks import check_bodies, gutted
from onyx_chat._merge.diff import Conflict, Splice, lines_of, merged, spliced, splices
from onyx_chat._merge.edit import is_fragment, merge_edit
from onyx_chat._merge.indentation import retabbed
from onyx_chat._merge.markers import placeholders
from onyx_chat._merge.refusal import MergeRefused
from onyx_chat._merge.restyle import restyled
from onyx_chat._merge.span import Span, holds_lines, replace_span, unnumbered

__all__ = [
    "Conflict",
    "MergeRefused",
    "Span",
    "Splice",
    "check_bodies",
    "gutted",
    "holds_lines",
    "is_fragment",
    "is_one_cell",
    "lines_of",
    "merge_edit",
    "merged",
    "placeholders",
    "replace_span",
    "restyled",
    "retabbed",
    "spliced",
    "splices",
    "unnumbered",
    "with_cell",
]
