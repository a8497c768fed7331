"""Conversations about your code."""

from onyx_chat._conversation.answer import Answer
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._git.repository import Repository
from onyx_chat._merge import MergeRefused, merge_edit

__all__ = ["Answer", "Conversation", "MergeRefused", "Repository", "merge_edit"]
