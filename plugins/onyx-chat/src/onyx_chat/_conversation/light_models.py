"""Narrows a turn to what a light model can do.

Such a model writes a small file out again far better than it fills in a tool's arguments, and
given a tool that edits, it uses it whatever it was asked.
"""

from contextlib import suppress
from itertools import islice

from attrs import evolve

from onyx_chat._apply.languages import language_of_file
from onyx_chat._conversation import intent
from onyx_chat._conversation.session import Exchange
from onyx_chat._project import attachments
from onyx_kernel import Context, Effect, Model, OnyxError, Prompt, Workspace

_MOST_NAMED = 3
_MOST_FILES_SEARCHED = 100_000
_LONGEST_REWRITE = 3000
"""In characters. Beyond it, writing the files out takes too long, and drops too much."""
_BY_BLOCK = "\n\nTo change a file, write all of it in one code block, under its name."


def narrow(prompt: Prompt, exchange: Exchange, model: Model) -> None:
    """Attach the files that the message names, and leave it one way to do what is asked."""
    files, new = _named(prompt, exchange, model)
    exchange.is_question = intent.is_question(prompt.question)
    needs_tools = intent.needs_tools(prompt.question)
    if exchange.is_question or prompt.turn.mode == "plan":
        # With nothing to look up, it would still look, and then report only that it found nothing.
        may_look = not (files or intent.is_general(prompt.question)) and _has_files(prompt)
        allowed = [Effect.READ] * may_look + [Effect.EXECUTE, Effect.NETWORK] * needs_tools
        prompt.tools = [tool for tool in prompt.tools if tool.effect in allowed]
        return
    fits = all(e.whole for item in files.values() for e in item.excerpts) and (
        sum(len(item.text) for item in files.values()) <= _LONGEST_REWRITE
    )
    if (files or len(new) == 1) and fits and not (needs_tools and prompt.tools):
        prompt.tools, exchange.is_rewrite = [], not (files and new)
        if files:
            exchange.instruction = f"\n\nWrite the complete updated {' and '.join([*files, *new])}."
        else:
            exchange.instruction = f"\n\nWrite the complete {new[0]}."
            exchange.origin = evolve(exchange.origin, target=new[0])
    elif not prompt.tools:
        exchange.instruction = _BY_BLOCK
    prompt.question += exchange.instruction


def _has_files(prompt: Prompt) -> bool:
    workspace = prompt.turn.workspace
    return not workspace.is_project or any(islice(workspace.files(), 1))


def _named(
    prompt: Prompt, exchange: Exchange, model: Model
) -> tuple[dict[str, Context], list[str]]:
    """The files that the message is about, attached by now, and the names of any new ones."""
    workspace, new = prompt.turn.workspace, []
    files = {e.path: item for item in prompt.context for e in item.excerpts if e.version}
    paths = []
    for name in filter(workspace.is_visible, intent.file_names(prompt.question)[:_MOST_NAMED]):
        if path := _found(workspace, name):
            paths.append(path)
        elif language_of_file(name):
            new.append(workspace.locate(name))
    if not (paths or files or new) and intent.is_order(prompt.question):
        paths = list(exchange.origin.mentioned[:_MOST_NAMED])  # A follow-up, such as "Make it 2."
    for path in (path for path in paths if path not in files):
        with suppress(OnyxError):  # It is no text, or is gone. The user did not ask to attach it.
            files[path] = attachments.attach(path, workspace.read(path), prompt.question, model)
            prompt.context.append(files[path])
    if files:
        exchange.origin = evolve(exchange.origin, mentioned=tuple(files))
    return files, new


def _found(workspace: Workspace, name: str) -> str | None:
    if workspace.is_file(name):
        return workspace.locate(name)
    everywhere = islice(workspace.files(), _MOST_FILES_SEARCHED) if workspace.is_project else ()
    namesakes = [path for path in everywhere if f"/{path}".endswith(f"/{name}")]
    return namesakes[0] if len(namesakes) == 1 else None
