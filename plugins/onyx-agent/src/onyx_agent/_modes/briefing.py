"""What the model is told of its tools. A very small model must follow it, and cache it."""

from onyx_agent._modes.mode import Mode
from onyx_kernel import Effect, Prompt

_PLAN = "Use the tools to read the project. You can change nothing: answer with a plan."
_WORK = (
    "Use the tools to read and change files. Read a file before you edit it."
    " When the work is done, say so briefly."
)


def brief(prompt: Prompt) -> None:
    """In Plan the other tools stay registered, so that a call to one is refused with the reason."""
    is_plan = prompt.turn.mode == Mode.PLAN.value
    if is_plan:
        prompt.tools = [tool for tool in prompt.tools if tool.effect is Effect.READ]
    prompt.system = f"{prompt.system}\n\n{_PLAN if is_plan else _WORK}".lstrip()
