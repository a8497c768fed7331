"""A context source: when a question names ticket #12, the model also reads tickets/12.md."""

import re

from onyx_kernel import Context, Prompt, Purpose, hookimpl


@hookimpl
def on_prompt(prompt: Prompt) -> None:
    if prompt.purpose is not Purpose.TURN:
        return
    files = prompt.turn.workspace  # It obeys .onyxnoai, and sees unsaved buffers.
    for number in dict.fromkeys(re.findall(r"#(\d{1,9})\b", prompt.question)):
        path = f"tickets/{number}.md"
        if files.is_visible(path) and files.is_file(path):
            prompt.context.append(Context(f"Ticket #{number}", files.read(path), priority=60))
