"""The worker, as a `Backend`."""

from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from onyx_kernel import Cancellation, Finish, Message, Model, Onyx, Request, Tool, Turn
from onyx_models import _hardware, _settings
from onyx_models._engine.channel import Channel
from onyx_models._engine.messages import Options
from onyx_models._integrity.checks import check_libraries, check_model


def options_for(onyx: Onyx, path: Path) -> Options:
    layers = onyx.settings[_settings.GPU_LAYERS]
    return Options(
        path=str(path),
        context_size=onyx.settings[_settings.CONTEXT_SIZE],
        threads=onyx.settings[_settings.THREADS] or _hardware.cores(),
        gpu_layers=layers if isinstance(layers, int) else _settings.ALL_LAYERS,
        flash_attention=onyx.settings[_settings.FLASH_ATTENTION],
        cache_folder=str(onyx.home / "prompt-cache"),
        cache_bytes=onyx.settings[_settings.PROMPT_CACHE] << 20,
    )


class LocalBackend:
    def __init__(self, onyx: Onyx, options: Options, turn: Turn) -> None:
        self._options = options
        check_model(onyx, turn, Path(options["path"]))
        uses_every_core = options["threads"] == _hardware.cores()
        self._channel = Channel(onyx, options["path"], uses_every_core=uses_every_core)
        name = Path(options["path"]).stem
        try:
            check_libraries(onyx, turn, self._call("libraries", {}, turn.cancellation))
            self._call("start", {}, turn.cancellation)
            with turn.host.progress(f"Loading {name}"):
                loaded = self._call("load", options, turn.cancellation)
        except BaseException:
            self.close()
            raise
        self.model = Model(name, loaded["window"], parameters=loaded["parameters"])

    def serves(self, options: Options) -> bool:
        return options == self._options and self._channel.alive

    def close(self) -> None:
        self._channel.close()

    def count_tokens(self, text: str) -> int:
        return int(self._call("count", {"text": text}, Cancellation()))

    def stream(self, request: Request) -> Generator[str | Finish, None, None]:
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
                yield message["text"] if "text" in message else Finish(**message["done"])

    def _call(self, verb: str, arguments: Mapping[str, object], cancellation: Cancellation) -> Any:
        *_, last = self._channel.ask(verb, arguments, cancellation)
        return last["done"]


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
