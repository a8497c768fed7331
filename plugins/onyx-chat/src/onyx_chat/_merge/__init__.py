"""Merges a model's partial snippet into a file, with no model call. Start at `edit.py`."""

from onyx_chat._merge.edit import merge_edit
from onyx_chat._merge.fragment import is_fragment
from onyx_chat._merge.markers import placeholders
from onyx_chat._merge.refusal import MergeRefused
from onyx_chat._merge.restyle import restyled
from onyx_chat._merge.span import replace_span

__all__ = ["MergeRefused", "is_fragment", "merge_edit", "placeholders", "replace_span", "restyled"]
