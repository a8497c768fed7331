"""Replaces the older part of a conversation with the model's summary of it."""

from collections.abc import Sequence

from onyx_chat._conversation.loop_guard import LoopGuard
from onyx_chat._conversation.session import Exchange, Session
from onyx_chat._reasoning import without_reasoning
from onyx_kernel import Context, Onyx, OnyxError, Prompt, Purpose, Sampling, Turn

CHARACTERS_PER_TOKEN = 3.5
_FULL = 0.7
_WORTH_SUMMARIZING = 0.2
_INSTRUCTION = (
    "Summarize the conversation above in a few sentences. Keep the user's goals, the decisions"
    " made, and the names of files and symbols."
)


def is_due(session: Session, incoming: int, window: int) -> bool:
    """Whether `incoming` more characters would fill 70% of the window, with history to blame."""
    filled = next((e.tokens for e in reversed(session.exchanges) if e.answered), 0)
    history = sum(len(message.text) for message in session.history()) / CHARACTERS_PER_TOKEN
    return (
        len(session.exchanges) - session.summarized >= 2
        and max(filled, history) + incoming / CHARACTERS_PER_TOKEN >= _FULL * window
        and history >= _WORTH_SUMMARIZING * window
    )


def summary_of(onyx: Onyx, turn: Turn, earlier: str, exchanges: Sequence[Exchange]) -> str:
    window = onyx.model(turn).window
    share = int(window * CHARACTERS_PER_TOKEN / 4 / len(exchanges))
    # Attached files are left out: they can be mentioned again, and would crowd out the talk.
    said = [f"User: {e.question[:share]}\nAssistant: {e.reply[:share]}" for e in exchanges]
    prompt = Prompt(
        _INSTRUCTION,
        turn,
        purpose=Purpose.SUMMARY,
        context=[Context("The conversation", "\n\n".join([earlier, *said]).strip())],
        sampling=Sampling(max_tokens=min(400, window // 10)),
    )
    guard = LoopGuard()
    with onyx.generate(prompt) as reply:
        for _ in guard.watch(reply):
            pass
    turn.cancellation.check()
    if not (summary := without_reasoning(guard.text).strip()):
        raise OnyxError("The model wrote an empty summary.")
    return summary
