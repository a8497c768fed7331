"""Turns what a tool loop has done into what is saved, and into what the caller gets."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from attrs import evolve, frozen

from onyx_chat._apply.origin import Origin
from onyx_chat._conversation.answer import Answer
from onyx_chat._conversation.continuing import joined
from onyx_chat._conversation.session import Exchange
from onyx_chat._conversation.summary import CHARACTERS_PER_TOKEN
from onyx_chat._conversation.tool_loop import ToolLoop
from onyx_kernel import Message, OnyxError, Request

_MOST_TRIMMED_KEPT = 4096
_EXCERPT = re.compile(r"(.+), lines \d+-\d+")
_PART_OF_A_FILE = re.compile(r"\n\[(?:Lines \d+-\d+ of |The rest was cut ).*\]\Z")


@frozen(kw_only=True)
class Record:
    """What is known of a turn before it starts."""

    id: str
    origin: Origin
    attached: Collection[str]
    start: str
    """The cut-off reply that this turn continues."""

    def exchange(self, loop: ToolLoop) -> Exchange:
        request, text = loop.requests[-1], loop.guard.text
        reply = [Message("assistant", text)] if text else []
        return Exchange(
            id=self.id,
            question=request.prompt.question,
            messages=(request.question, *request.prompt.steps, *reply),
            attachments=tuple(c for c in request.prompt.context if c.source in self.attached),
            origin=evolve(_as_sent(self.origin, request), cut_off=loop.finish_reason != "stop"),
            model=loop.completions[-1].model if loop.completions else "",
            finish_reason=loop.finish_reason,
            reply=joined(self.start, text),
            trimmed=loop.guard.trimmed[:_MOST_TRIMMED_KEPT],
            tokens=sum(u.tokens for u in request.usage) + int(len(text) / CHARACTERS_PER_TOKEN),
        )


def answer_of(loop: ToolLoop, changes: Mapping[str, str]) -> Answer:
    return Answer(
        text=loop.guard.text,
        model=loop.completions[-1].model,
        finish_reason=loop.finish_reason,
        tokens_in=sum(completion.tokens_in for completion in loop.completions),
        tokens_out=sum(completion.tokens_out for completion in loop.completions),
        tokens_cached=sum(completion.tokens_cached for completion in loop.completions),
        context=loop.requests[-1].usage,
        tool_calls=tuple(loop.calls),
        changes=changes,
    )


def _as_sent(origin: Origin, request: Request) -> Origin:
    """Adds the files that were cut to fit, and those of which only some lines were given."""
    cut = {part.source for part in request.usage if part.tokens_dropped}
    excerpts = {match[1] for part in request.usage if (match := _EXCERPT.fullmatch(part.source))}
    whole = {*(part.source for part in request.usage), *origin.mentioned, *_covered(request, cut)}
    reads = list(_reads(request))
    partly = {*origin.partly_seen, *cut, *excerpts - whole, *(path for path, _ in reads)}
    partly -= {path for path, is_whole in reads if is_whole}
    return evolve(origin, partly_seen=tuple(sorted(partly)))


def _covered(request: Request, cut: Collection[str]) -> Iterator[str]:
    """The files so short that one excerpt holds all of them."""
    workspace = request.prompt.turn.workspace
    for item in request.prompt.context:
        if item.source not in cut and (match := _EXCERPT.fullmatch(item.source)):
            with suppress(OnyxError):
                if workspace.read(match[1]).lstrip("\ufeff").split() == item.text.split():
                    yield match[1]


def _reads(request: Request) -> Iterator[tuple[str, bool]]:
    """Each file that `read_file` was asked for, and whether the model has all of it."""
    workspace = request.prompt.turn.workspace
    for step in request.prompt.steps:
        call = step.answers
        path = call.arguments.get("path") if call and call.name == "read_file" else None
        has_run = not step.text.startswith(("Refused: ", "read_file failed: "))
        if isinstance(path, str) and has_run and workspace.is_visible(path):
            yield workspace.locate(path), not _PART_OF_A_FILE.search(step.text[-200:])
