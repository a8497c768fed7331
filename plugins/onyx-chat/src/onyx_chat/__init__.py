"""Conversations about your code."""

from onyx_chat._changes.change import Change, Edit, protection
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._changes.pipeline import Route, propose_edit, submit
from onyx_chat._changes.revision import Revision
from onyx_chat._conversation.async_chat import AsyncChat
from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.replay import Outline
from onyx_chat._conversation.session import Focus
from onyx_chat._conversation.sessions import SavedSession
from onyx_chat._git.repository import Repository
from onyx_chat._light import is_light
from onyx_chat._merge import MergeRefused, merge_edit
from onyx_chat._modes import MODES, EditRuling, Modes
from onyx_chat._project.build_commands import detected as build_commands
from onyx_chat._project.key_rows import without_key_rows
from onyx_chat.events import Answer

__all__ = [
    "MODES",
    "Answer",
    "AsyncChat",
    "Change",
    "Chat",
    "Conversation",
    "Edit",
    "EditRuling",
    "Focus",
    "MergeRefused",
    "Modes",
    "Outline",
    "PendingChanges",
    "Repository",
    "Revision",
    "Route",
    "SavedSession",
    "build_commands",
    "is_light",
    "merge_edit",
    "propose_edit",
    "protection",
    "submit",
    "without_key_rows",
]
