"""`onyx ask`: one turn."""

import json
from typing import Any

import click

from onyx_chat import _settings
from onyx_chat._commands.stdin import piped_text, read_stdin
from onyx_chat._mentions import ATTACHED, mentioned_files
from onyx_kernel import Completion, Context, Onyx, Prompt, Request, Sampling

SYSTEM = "You are a coding assistant. Answer the question briefly, using the files that are given."


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object at the end.")
@click.option("--show-prompt", is_flag=True, help="Also print the prompt as sent, to stderr.")
@click.option("--stdin", "wait", is_flag=True, help="Wait for piped input, however long it takes.")
@click.pass_obj
def ask(onyx: Onyx, text: tuple[str, ...], as_json: bool, show_prompt: bool, wait: bool) -> None:
    """Ask one question. @path attaches a file, and so does a pipe."""
    question = " ".join(text).strip()
    if not question:
        raise click.UsageError("The question is empty.")
    turn = onyx.new_turn()
    context = mentioned_files(question, turn, onyx.folder)
    if (piped := read_stdin() if wait else piped_text(onyx.host)).strip():
        context.append(Context("stdin", piped, priority=ATTACHED))
    sampling = Sampling(
        max_tokens=onyx.settings[_settings.MAX_TOKENS],
        temperature=onyx.settings[_settings.TEMPERATURE],
        repeat_penalty=onyx.settings[_settings.REPEAT_PENALTY],
    )
    prompt = Prompt(question, turn, system=SYSTEM, context=context, sampling=sampling)
    with onyx.generate(prompt) as reply:
        if show_prompt:
            onyx.host.notify("\n".join(f"[{m.role}]\n{m.text}\n" for m in reply.request.messages))
        if as_json:
            onyx.host.show(json.dumps(_summary(reply.request, reply.read())), "json")
        else:
            onyx.host.stream(reply)
        if reply.read().finish_reason == "length":
            onyx.host.notify("The reply reached its length limit, and was cut off.")


def _summary(request: Request, completion: Completion) -> dict[str, Any]:
    return {
        "text": completion.text,
        "model": completion.model,
        "finish_reason": completion.finish_reason,
        "tokens_in": completion.tokens_in,
        "tokens_out": completion.tokens_out,
        "tokens_cached": completion.tokens_cached,
        "context": [
            {"source": part.source, "tokens": part.tokens, "dropped": part.tokens_dropped > 0}
            for part in request.usage
        ],
        "tool_calls": [],
        "changes": [],
    }
