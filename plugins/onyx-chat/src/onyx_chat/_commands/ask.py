"""The commands that start a turn: `ask`, `chat`, `say` and `tests`."""

import json
from typing import Any

import click

from onyx_chat import events
from onyx_chat._commands.stdin import piped_text
from onyx_chat._conversation.chat import Chat
from onyx_chat._conversation.conversation import Conversation
from onyx_chat._modes import MODES, Modes, required_modes
from onyx_chat._project.attachments import ATTACHED
from onyx_chat._terminal.plain_view import PlainView
from onyx_kernel import Cancelled, Context, Onyx, OnyxError, Request

_continuing = click.option(
    "--continue", "-c", "resume", is_flag=True, help="Continue the latest session."
)
_mode = click.option(
    "--mode",
    type=click.Choice([*MODES, "editAuto"], case_sensitive=False),
    callback=lambda _, __, mode: "edit" if mode == "editAuto" else mode,
    help="What the agent may do without asking. editAuto is the same as edit.",
)
_worktree = click.option(
    "--worktree", is_flag=True, help="Work in a new git worktree. The default mode there is auto."
)


@click.command()
@click.argument("text", nargs=-1, required=True)
@_continuing
@_mode
@_worktree
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object at the end.")
@click.option("--json-stream", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--show-prompt", is_flag=True, help="Also print the prompt as sent, to stderr.")
@click.option("--stdin/--no-stdin", default=True, help="Read piped input, or ignore it.")
@click.pass_obj
def ask(
    onyx: Onyx,
    text: tuple[str, ...],
    resume: bool,
    mode: str | None,
    worktree: bool,
    as_json: bool,
    json_stream: bool,
    show_prompt: bool,
    stdin: bool,
) -> None:
    """Ask one question. @path attaches a file, and so does a pipe."""

    def show_request(request: Request) -> None:
        onyx.host.notify("\n".join(f"[{m.role}]\n{m.text}\n" for m in request.messages))

    def print_event(event: events.Event) -> None:
        onyx.host.show(json.dumps(event.as_data(), default=str), "json")

    question = _question(text)
    if as_json and json_stream:
        raise click.UsageError("Pass --json or --json-stream, not both.")
    piped = piped_text(onyx.host) if stdin else ""
    conversation = Conversation.latest(onyx) if resume else Conversation(onyx, one_shot=True)
    view = print_event if json_stream else PlainView(onyx.host, quiet=as_json)
    chat = Chat(onyx, conversation, on_event=view)
    if worktree:
        conversation.choose_mode(mode or "auto", worktree=True)
    elif mode:
        required_modes(onyx)
    log = [Context("stdin", piped, priority=ATTACHED, keep_end=True)] if piped.strip() else []
    answer = chat.ask(question, log, mode=mode, on_request=show_request if show_prompt else None)
    if as_json:
        onyx.host.show(json.dumps(_summary(answer)), "json")
    if answer.finish_reason != "stop":
        is_stopped = answer.finish_reason == "cancelled"
        raise click.exceptions.Exit(Cancelled.exit_code if is_stopped else 1)


@click.command()
@_continuing
@_mode
@_worktree
@click.option("--resume", "session", metavar="ID", help="Resume this session.")
@click.pass_obj
def chat(onyx: Onyx, resume: bool, mode: str | None, worktree: bool, session: str | None) -> None:
    """Start an interactive chat."""
    from onyx_chat._terminal.repl import run_chat

    latest = resume and not session
    conversation = Conversation.latest(onyx) if latest else Conversation(onyx, session)
    if modes := onyx.find(Modes):
        modes.offer_leftovers(onyx.host)
    if mode or worktree:
        conversation.choose_mode(mode or "auto", worktree=worktree)
    run_chat(onyx, conversation)


@click.command()
@click.argument("selection", metavar="FILE[:LINES]")
@click.pass_obj
def tests(onyx: Onyx, selection: str) -> None:
    """Write tests for a file, or for lines such as 10-40."""
    from onyx_chat._project.wanted_tests import tests_request

    conversation = onyx.find(Conversation) or Conversation(onyx, one_shot=True)
    with conversation.working() as turn:
        question, attachments, path = tests_request(onyx, turn, selection)
    if not conversation.ask(question, attachments=attachments, target=path).changes:
        raise OnyxError(f"The reply had no usable tests for {path}.")


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.pass_obj
def say(onyx: Onyx, text: tuple[str, ...]) -> None:
    """Send TEXT literally, even if it starts with / or !."""
    (onyx.find(Chat) or Chat(onyx)).ask(_question(text))


def _question(words: tuple[str, ...]) -> str:
    if not (question := " ".join(words).strip()):
        raise click.UsageError("The question is empty.")
    return question


def _summary(answer: events.Answer) -> dict[str, Any]:
    return {
        "text": answer.text,
        "model": answer.model,
        "finish_reason": answer.finish_reason,
        "tokens_in": answer.tokens_in,
        "tokens_out": answer.tokens_out,
        "tokens_cached": answer.tokens_cached,
        "context": [
            {"source": part.source, "tokens": part.tokens, "dropped": part.tokens_dropped > 0}
            for part in answer.context
        ],
        "tool_calls": [
            {"name": call.name, "arguments": {**call.arguments}, "verdict": result.verdict.decision}
            for call, result in answer.tool_calls
        ],
        "changes": [{"path": path, "status": status} for path, status in answer.changes.items()],
    }


COMMANDS = (ask, chat, say, tests)
