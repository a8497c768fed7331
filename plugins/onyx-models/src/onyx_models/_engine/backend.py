"""The worker, as a `Backend`."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from onyx_kernel import Cancellation, Finish, Message, Model, Onyx, Request, Tool, ToolCall, Turn
from onyx_models._engine.messages import Options
from onyx_models._engine.starting import start_worker


class LocalBackend:
    def __init__(self, onyx: Onyx, options: Options, turn: Turn) -> None:
        self._options = options
        self._channel, loaded = start_worker(onyx, "load", options, turn)
        self.model = Model(Path(options["path"]).stem, **loaded)

    def serves(self, options: Options) -> bool:
        return options == self._options and self._channel.alive

    def close(self) -> None:
        self._channel.close()

    def count_tokens(self, text: str) -> int:
        return int(self._channel.call("count", {"text": text}, Cancellation()))

    def stream(self, request: Request) -> Generator[str | ToolCall | Finish, None, None]:
        prompt = request.prompt
        arguments = {
            "messages": [_message(message) for message in request.messages],
            "tools": [_tool(tool) for tool in prompt.tools],
            "max_tokens": prompt.sampling.max_tokens,
            "temperature": prompt.sampling.temperature,
            "repeat_penalty": prompt.sampling.repeat_penalty,
        }
        messages = self._channel.ask("chat", arguments, prompt.turn.cancellation)
        with closing(messages), ExitStack() as reading:
            report = reading.enter_context(prompt.turn.host.progress("Reading the prompt"))
            for message in messages:
                if "read" in message:
                    report(*message["read"])
                    continue
                reading.close()
                if "call" in message:
                    yield ToolCall(**message["call"])
                else:
                    yield message["text"] if "text" in message else Finish(**message["done"])


def _message(message: Message) -> dict[str, Any]:
    """In the shape that chat templates expect."""
    shaped: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.tool_calls:
        shaped["tool_calls"] = [
            {
                "type": "function",
                "id": call.id,
                "function": {"name": call.name, "arguments": dict(call.arguments)},
            }
            for call in message.tool_calls
        ]
    if message.answers:
        shaped |= {"tool_call_id": message.answers.id, "name": message.answers.name}
    return shaped


def _tool(tool: Tool) -> dict[str, Any]:
    described = {"name": tool.name, "description": tool.description}
    return {"type": "function", "function": described | {"parameters": dict(tool.parameters)}}
