"""Onyx and Aider, each doing one task in a folder, within the same bounds."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import httpx2
import jsonschema
from attrs import frozen

from _agent_tasks import Task
from onyx_chat import Conversation
from onyx_kernel import Onyx, Tool, ToolCall

WINDOW = 8192
REQUESTS = 4
"""Aider's own limit: one, and three more to put things right."""
REPLY_TOKENS = 256
_SECONDS = 1800


@frozen
class Attempt:
    prompt_tokens: int
    calls: int = 0
    valid_calls: int = 0


def with_onyx(task: Task, folder: Path, home: Path, settings: Mapping[str, object]) -> Attempt:
    """`onyx ask --mode edit`, then `onyx changes keep`. Nobody is there to approve a command."""
    bounds = {
        "onyxcode.chat.maxToolRounds": REQUESTS - 1,
        "onyxcode.chat.maxTokens": REPLY_TOKENS,
        "onyxcode.chat.temperature": 0,
    }
    with Onyx(folder, home=home, settings={**settings, **bounds}) as onyx:
        turn = onyx.new_turn(mode="edit")
        tools = {tool.name: tool for tool in onyx.tools(turn)}
        answer = Conversation(onyx).ask(task.request, turn=turn, stream=False)
    if answer.changes:
        subprocess.run(
            [sys.executable, "-P", "-m", "onyx_kernel", "-C", folder, "changes", "keep"],
            env={**os.environ, "ONYX_HOME": str(home)},
            capture_output=True,
            check=True,
        )
    calls = [call for call, _ in answer.tool_calls]
    return Attempt(answer.tokens_in, len(calls), sum(_is_valid(call, tools) for call in calls))


def with_aider(
    task: Task, folder: Path, home: Path, program: str, server: httpx2.Client
) -> Attempt:
    """With its defaults for a model that it does not know, and nothing that would go online."""
    name = "openai/local"
    limits = {"max_input_tokens": WINDOW, "max_output_tokens": REPLY_TOKENS}
    home.mkdir(exist_ok=True)
    # Given these facts, Aider does not download its list of models.
    facts = {name: {**limits, "litellm_provider": "openai", "mode": "chat"}}
    (home / ".aider.model.metadata.json").write_text(json.dumps(facts))
    bounds = {"name": name, "use_repo_map": True, "extra_params": {"max_tokens": REPLY_TOKENS}}
    (home / ".aider.model.settings.yml").write_text(json.dumps([bounds]))
    options = (
        "--yes-always --no-analytics --no-check-update --no-show-release-notes --no-detect-urls"
        " --no-show-model-warnings --no-suggest-shell-commands --no-auto-commits --no-gitignore"
        " --no-pretty --no-fancy-input"
    )
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "BROWSER": "true",  # With --yes-always it opens its manual after some errors.
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_API_BASE": str(server.base_url.join("/v1")),
        "OPENAI_API_KEY": "none",
    }
    named = re.findall(r"\w+\.(?:py|json)\b", task.request)  # As its users add files to the chat.
    before = _prompt_tokens(server)
    subprocess.run(
        [program, *options.split(), "--model", name, "--message", task.request, *named],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
        check=True,
    )
    if not (tokens := _prompt_tokens(server) - before):
        sys.exit("Aider never reached llama-server.")
    return Attempt(tokens)


def _prompt_tokens(server: httpx2.Client) -> int:
    """Cached ones included, as in Onyx's count."""
    rows = (line.split() for line in server.get("/metrics").text.splitlines())
    names = ("llamacpp:prompt_tokens_total", "llamacpp:prompt_tokens_cached_total")
    return sum(round(float(row[1])) for row in rows if row and row[0] in names)


def _is_valid(call: ToolCall, tools: Mapping[str, Tool]) -> bool:
    with suppress(KeyError, jsonschema.ValidationError):
        jsonschema.validate(dict(call.arguments), dict(tools[call.name].parameters))
        return True
    return False
