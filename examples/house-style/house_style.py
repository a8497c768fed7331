"""Adds a house rule to the prompt of every turn."""

from onyx_kernel import Context, Prompt, Purpose, hookimpl


@hookimpl
def on_prompt(prompt: Prompt) -> None:
    if prompt.purpose is Purpose.TURN:
        rule = "Write comments in British English."
        prompt.context.append(Context("House style", rule, priority=80, stable=True))
