"""The kernel. Its interface is these names, and those of its optional, public modules."""

from onyx_kernel._asyncio import in_thread
from onyx_kernel._cli.help import command_list
from onyx_kernel._cli.terminal import Terminal, printable
from onyx_kernel._doors.children import Finished
from onyx_kernel._doors.completion import RawReply
from onyx_kernel._doors.generation import Reply
from onyx_kernel._egress import Confinement, Connection, Launch
from onyx_kernel._errors import Cancelled, MissingPlugin, NoModel, OnyxError, Refused
from onyx_kernel._excerpt import Excerpt
from onyx_kernel._host import Host
from onyx_kernel._onyx import Onyx, ask
from onyx_kernel._plugins import Plugin
from onyx_kernel._prompt import Context, Message, Prompt, Purpose, Request, Sampling, Usage
from onyx_kernel._raw_prompt import Control, RawPrompt, Role
from onyx_kernel._reports import Check, Completion, Event, StatusItem
from onyx_kernel._settings.jsonc import parse_jsonc
from onyx_kernel._settings.layers import SettingValue
from onyx_kernel._settings.setting import Scope, Setting
from onyx_kernel._storage import StoredFile, replace_file
from onyx_kernel._suggester import Activity, Buffer, Suggester, Suggestion
from onyx_kernel._text import decode, fenced, folded, plain, read_config
from onyx_kernel._tool import Effect, Tool, ToolCall, ToolOutput, ToolResult
from onyx_kernel._turn import Cancellation, Turn
from onyx_kernel._verdict import Verdict
from onyx_kernel._workspace.patterns import glob_matcher
from onyx_kernel._workspace.view import Workspace
from onyx_kernel.contracts import (
    Backend,
    BackendOffer,
    Documents,
    EmbeddingModels,
    Finish,
    GgufEmbedder,
    McpServer,
    McpServers,
    Model,
    ModelServers,
    Overflow,
    Passage,
    RawBackend,
    Reasoning,
    Retraction,
    Retriever,
    Sandbox,
    TextIndex,
    Write,
    WriteTracker,
)
from onyx_kernel.hookspecs import hookimpl, hookspec

__all__ = [
    "Activity",
    "Backend",
    "BackendOffer",
    "Buffer",
    "Cancellation",
    "Cancelled",
    "Check",
    "Completion",
    "Confinement",
    "Connection",
    "Context",
    "Control",
    "Documents",
    "Effect",
    "EmbeddingModels",
    "Event",
    "Excerpt",
    "Finish",
    "Finished",
    "GgufEmbedder",
    "Host",
    "Launch",
    "McpServer",
    "McpServers",
    "Message",
    "MissingPlugin",
    "Model",
    "ModelServers",
    "NoModel",
    "Onyx",
    "OnyxError",
    "Overflow",
    "Passage",
    "Plugin",
    "Prompt",
    "Purpose",
    "RawBackend",
    "RawPrompt",
    "RawReply",
    "Reasoning",
    "Refused",
    "Reply",
    "Request",
    "Retraction",
    "Retriever",
    "Role",
    "Sampling",
    "Sandbox",
    "Scope",
    "Setting",
    "SettingValue",
    "StatusItem",
    "StoredFile",
    "Suggester",
    "Suggestion",
    "Terminal",
    "TextIndex",
    "Tool",
    "ToolCall",
    "ToolOutput",
    "ToolResult",
    "Turn",
    "Usage",
    "Verdict",
    "Workspace",
    "Write",
    "WriteTracker",
    "ask",
    "command_list",
    "decode",
    "fenced",
    "folded",
    "glob_matcher",
    "hookimpl",
    "hookspec",
    "in_thread",
    "parse_jsonc",
    "plain",
    "printable",
    "read_config",
    "replace_file",
]
