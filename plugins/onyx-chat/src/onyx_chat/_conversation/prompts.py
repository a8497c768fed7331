"""From a question to the prompt that asks it."""

from collections.abc import Sequence

from attrs import evolve

from onyx_chat import _settings
from onyx_chat._apply.origin import Origin
from onyx_chat._changes.knowledge import news
from onyx_chat._changes.pending import PendingChanges
from onyx_chat._conversation import continuation, focus, light_models
from onyx_chat._conversation.session import Exchange, Focus, Session
from onyx_chat._conversation.system_prompts import system_prompt
from onyx_chat._light import is_light
from onyx_chat._project.attachments import ATTACHED
from onyx_chat._project.mentions import mentioned
from onyx_chat._project.notices import Notices
from onyx_kernel import Context, Onyx, OnyxError, Prompt, Refused, Sampling, Turn


def draft(
    onyx: Onyx,
    turn: Turn,
    session: Session,
    question: str,
    attachments: Sequence[Context],
    target: str | None = None,
) -> tuple[Prompt, Exchange]:
    """The prompt before any plugin has seen it, and the record that its turn will fill."""
    if not onyx.settings[_settings.ENABLED]:
        raise Refused(f"Chat is off: {_settings.ENABLED.key} is false.")
    # The model reads files as they would be after a Keep, so one edit builds on another.
    viewing = evolve(turn, workspace=onyx.get(PendingChanges).view(turn.workspace))
    attached = tuple(item.source for item in attachments)
    files, model = mentioned(onyx, viewing, question, attached), onyx.model(turn)
    viewing = evolve(viewing, model=model)
    if (open_file := onyx.find(Focus)) and not (target or question in continuation.REQUESTS):
        try:
            item = focus.opened(open_file, viewing.workspace, model, question, files, session)
            files = [*focus.selected(open_file, turn.workspace), *files, *([item] if item else [])]
        except OnyxError as error:
            onyx.get(Notices).give_once(turn.host, f"The open file was not sent. {error}")
            open_file = None
    # A model that was never taught tools would call them in place of a plain answer.
    tools = onyx.tools(viewing) if model.has_tool_template or turn.mode else []
    prompt = Prompt(
        question,
        viewing,
        system=system_prompt(model, tools),
        history=session.history(),
        context=[*files, *attachments, *_since_last_turn(onyx, turn, session)],
        tools=tools,
        sampling=_sampling(onyx, session),
    )
    paths = tuple(dict.fromkeys(e.path for item in files for e in item.excerpts if e.version))
    # A follow-up that mentions no file is about the same files as the turn before it.
    earlier = session.last.origin.mentioned if session.last else ()
    exchange = Exchange(
        id=turn.id,
        question=question,
        attached=attached,
        focus=open_file,
        origin=Origin(mentioned=paths or earlier, light=is_light(model), target=target),
        mode=turn.mode,
        is_continuation=question in continuation.REQUESTS,
    )
    if is_light(model) and not (target or exchange.is_continuation):
        light_models.narrow(prompt, exchange, model)
    return prompt, exchange


def _since_last_turn(onyx: Onyx, turn: Turn, session: Session) -> list[Context]:
    if not session.last:
        return []
    notes = [session.last.note, news(onyx, turn, [e.id for e in session.exchanges])]
    text = "\n".join(filter(None, notes))
    return [Context("Since your last reply", text, priority=ATTACHED)] if text else []


def _sampling(onyx: Onyx, session: Session) -> Sampling:
    settings, reasoning = onyx.settings, session.reasoning
    if reasoning is None and settings[_settings.REASONING] != "auto":
        reasoning = settings[_settings.REASONING] == "on"
    top_k = settings[_settings.TOP_K]
    return Sampling(
        max_tokens=settings[_settings.MAX_TOKENS],
        temperature=settings[_settings.TEMPERATURE],
        top_p=settings[_settings.TOP_P],
        top_k=None if top_k is None else int(top_k),
        min_p=settings[_settings.MIN_P],
        repeat_penalty=settings[_settings.REPEAT_PENALTY],
        reasoning=reasoning,
    )
