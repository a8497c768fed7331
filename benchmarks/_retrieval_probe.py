"""Runs inside the Onyx that is measured, which may be another release. JSON in, and JSON out."""

import json
import re
import sys
import time
from pathlib import Path

from onyx_chat import Conversation
from onyx_kernel import Onyx, ToolCall
from onyx_kernel.testing import ScriptedBackend

_SEARCH_PRIORITY = 60
_REPLY = "Here is how I would go about it, in three steps."


def sent(onyx: Onyx, backend: ScriptedBackend, chats: list[list[str]]) -> list[object]:
    """For the last message of each chat, the files that a search sent, and their tokens."""
    results: list[object] = []
    for messages in chats:
        conversation = Conversation(onyx)
        for message in messages:
            backend.replies = [_REPLY]
            conversation.ask(message)
        items = [c for c in backend.requests[-1].prompt.context if c.priority == _SEARCH_PRIORITY]
        paths = [re.sub(r", lines \d+-\d+$", "", item.source) for item in items]
        results.append([paths, sum(len(item.source + item.text) for item in items) / 4])
        backend.requests.clear()
    return results


def searched(onyx: Onyx, queries: list[str]) -> list[object]:
    """The seconds of each call of the agent's tool, and its answer."""
    results: list[object] = []
    for query in queries:
        started = time.perf_counter()
        answer = onyx.call_tool(ToolCall("search", {"query": query}), onyx.new_turn(mode="ask"))
        results.append([time.perf_counter() - started, answer.text])
    return results


def main() -> None:
    job, cases, backend = sys.argv[1], json.load(sys.stdin), ScriptedBackend(window=16384)
    installed = ["onyx-chat", "onyx-rag", *["onyx-agent"] * (job == "search")]
    settings, plugins = {"onyxcode.chat.primer": False}, {"scripted": backend}
    with Onyx(Path.cwd(), plugins=plugins, installed=installed, settings=settings) as onyx:
        print(json.dumps(searched(onyx, cases) if job == "search" else sent(onyx, backend, cases)))


if __name__ == "__main__":
    main()
