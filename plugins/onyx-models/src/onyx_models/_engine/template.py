"""Renders a model's chat template so that only the template's own text yields control tokens."""

import json
import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from onyx_models._engine.calling.describing import OWN_FORMAT, as_plain_turns
from onyx_models._engine.calling.formats import CallFormat, learn_format, mentions_tools
from onyx_models._engine.messages import EngineError

_Message = dict[str, Any]


class ChatTemplate:
    def __init__(self, source: str, controls: Collection[str], bos: str, eos: str) -> None:
        # The template comes from a downloaded file, hence the sandbox.
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        self._template = environment.from_string(
            re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", source),
            globals={
                "bos_token": bos,
                "eos_token": eos,
                "raise_exception": _reject,
                # No time of day: a prefix that changes cannot be cached.
                "strftime_now": date.today().strftime,
            },
        )
        self.has_tools = False
        self.call_format: CallFormat | None = None
        with suppress(EngineError):
            self.has_tools = mentions_tools(self._render)
            self.call_format = learn_format(self._render)
        if not self.has_tools:
            self.call_format = OWN_FORMAT
        longest_first = sorted(filter(None, controls), key=len, reverse=True)
        control = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._control = re.compile(f"({control})")
        self._start_of_control = re.compile(f"(?={control}).", re.DOTALL)
        self._wedge = secrets.token_hex(16)

    def render(self, messages: list[_Message], tools: list[_Message]) -> Iterator[tuple[str, bool]]:
        """The prompt's pieces, each with whether it is a control token.

        A wedge is driven into every control token that the messages spell, and taken out again
        once the rendered text has been split at the real ones.
        """
        if not self.has_tools:
            messages, tools = _merged(as_plain_turns(messages, tools)), []
        messages, tools = self._wedged([messages, tools])
        try:
            text = self._render(messages, tools)
        except EngineError:
            if messages[0]["role"] != "system":
                raise
            text = self._render(_merged([{**messages[0], "role": "user"}, *messages[1:]]), tools)
        return self.pieces(text)

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """Text that the template wrote, split at its control tokens."""
        for index, piece in enumerate(self._control.split(text)):
            if piece:
                yield piece.replace(self._wedge, ""), index % 2 == 1

    def _render(self, messages: list[_Message], tools: list[_Message]) -> str:
        offered = {"tools": tools} if tools else {}
        try:
            return self._template.render(messages=messages, add_generation_prompt=True, **offered)
        except (TemplateError, TypeError) as error:
            raise EngineError(f"its chat template failed: {error}") from error

    def _wedged(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._wedged(key): self._wedged(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._wedged(item) for item in value]
        if isinstance(value, str):
            return self._start_of_control.sub(lambda match: match[0] + self._wedge, value)
        return value


def _merged(messages: list[_Message]) -> list[_Message]:
    result: list[_Message] = []
    for message in messages:
        if result and result[-1]["role"] == message["role"] != "tool":
            message = {**message, "content": f"{result.pop()['content']}\n\n{message['content']}"}
        result.append(message)
    return result


def _to_json(value: Any, **options: Any) -> str:
    """Jinja's own filter escapes for HTML, which no model was trained on."""
    return json.dumps(value, **{"ensure_ascii": False, **options})


def _reject(reason: str) -> NoReturn:
    raise TemplateError(reason)
