"""Conversations about your code."""

from onyx_chat._changes.change import Change
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation.answer import Answer
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._git.repository import Repository
from onyx_chat._merge import MergeRefused, merge_edit

__all__ = [
    "Answer",
    "Change",
    "Conversation",
    "MergeRefused",
    "PendingChanges",
    "Repository",
    "merge_edit",
]
