"""A plugin for the `onyx lsp` under test. Its script lies in the folder that ONYX_SCRIPT names."""

import json
import os
import time
from pathlib import Path

from onyx_kernel import BackendOffer, Control, Finish, Model, ToolCall, hookimpl
from onyx_kernel.contracts import Reasoning

FOLDER = Path(os.environ["ONYX_SCRIPT"])
PREFIX, SUFFIX, MIDDLE = "<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"


def play(steps, turn):
    """`Step` in model.ts lists the kinds."""
    reason = "stop"
    for step in steps:
        match step:
            case {"think": text}:
                yield Reasoning(text)
            case {"tool": name, "arguments": arguments}:
                reason = "tool_calls"
                yield ToolCall(name, arguments)
            case {"until": gate}:
                while not (FOLDER / f"{gate}.gate").exists():
                    turn.cancellation.check()
                    time.sleep(0.01)
            case {"pause": milliseconds}:
                time.sleep(milliseconds / 1000)
            case {"crash": last_words}:
                os.write(2, last_words.encode())
                os._exit(1)
            case {"finish": reason}:
                pass
            case text:
                yield text
    yield Finish(reason)


def rest(steps, written):
    """What is left of `steps` after `written`, or nothing if they begin otherwise."""
    for step in steps:
        if not written:
            yield step
        elif isinstance(step, str) and written.startswith(step):
            written = written.removeprefix(step)
        elif isinstance(step, str):
            if not step.startswith(written):
                return
            yield step.removeprefix(written)
            written = ""


class Scripted:
    model = Model("scripted", 131072, controls=frozenset({PREFIX, SUFFIX, MIDDLE}))

    def count_tokens(self, text):
        return len(text) // 4

    def stream(self, request):
        text = "\n".join(message.text for message in request.messages)
        (FOLDER / "prompt.txt").write_text(text, errors="replace")
        steps = ["OK"]
        if reply := min(FOLDER.glob("*.reply"), default=None):
            steps = json.loads(reply.read_text())
            reply.unlink()
        yield from play(steps, request.prompt.turn)

    def complete(self, prompt):
        """Goes by the text before the cursor, since the server may ask at any keystroke."""
        text = "".join(p.spelling if isinstance(p, Control) else p for p in prompt.parts)
        before = text.rpartition(PREFIX)[2].partition(SUFFIX)[0] + text.rpartition(MIDDLE)[2]
        known = json.loads((FOLDER / "completions.json").read_text()) if prompt.max_tokens else {}
        typed = next((typed for typed in known if typed in before), None)
        yield from play(
            rest(known[typed], before.rpartition(typed)[2]) if typed else [], prompt.turn
        )


@hookimpl
def register_backends():
    backend = Scripted()
    return [
        BackendOffer(
            "scripted",
            lambda turn: backend,
            takes_model_name=True,
            open_raw=lambda turn, role: None if role == "nextEdit" else backend,
            describe=lambda role: None if role == "nextEdit" else backend.model,
        )
    ]
