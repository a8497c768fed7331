"""Chat's settings."""

import json
from typing import cast

from onyx_kernel import Scope, Setting


def _sampling(name: str, about: str, lowest: float, highest: float) -> Setting[float | None]:
    def parse(value: object) -> float | None:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if value is None or (is_number and lowest <= cast(float, value) <= highest):
            return cast("float | None", value)
        raise ValueError(f"must be from {lowest} to {highest}, not {json.dumps(value)[:80]}")

    description = f"{about}. From {lowest} to {highest}. By default, the model's own."
    return Setting(f"onyxcode.chat.{name}", None, description, workspace=Scope.ALWAYS, parse=parse)


ENABLED = Setting("onyxcode.chat.enabled", True, "Turns chat on or off.", workspace=Scope.ALWAYS)
PREFILL = Setting(
    "onyxcode.chat.prefill",
    True,
    "Has the local engine load the model and read the start of the prompt while you type.",
)
TEMPERATURE = _sampling("temperature", "Sampling temperature. 0 is greedy", 0, 2)
TOP_P = _sampling("topP", "Top-p (nucleus) sampling", 0, 1)
TOP_K = _sampling("topK", "Top-k sampling. 0 turns it off", 0, 1 << 20)
MIN_P = _sampling("minP", "Min-p sampling", 0, 1)
REPEAT_PENALTY = _sampling("repeatPenalty", "The repeat penalty. 1 turns it off", 1, 1.5)
REASONING = Setting(
    "onyxcode.chat.reasoning",
    "auto",
    "Turns reasoning on or off, if the model supports it. auto uses the model's default.",
    workspace=Scope.ALWAYS,
    choices=("auto", "on", "off"),
)
MAX_TOKENS = Setting(
    "onyxcode.chat.maxTokens",
    4096,
    "The longest reply, in tokens.",
    workspace=Scope.ALWAYS,
    bounds=(1, 1 << 20),
)
AUTO_SUMMARIZE = Setting(
    "onyxcode.chat.autoSummarize",
    True,
    "Summarize earlier steps when the context window is full.",
    workspace=Scope.ALWAYS,
)
MAX_SESSIONS = Setting(
    "onyxcode.chat.maxSessions",
    200,
    "How many chats are kept for each project, and as many one-shot questions.",
    bounds=(1, 100_000),
)
MAX_TOOL_ROUNDS = Setting(
    "onyxcode.chat.maxToolRounds",
    25,
    "Rounds of tool calls in one turn before Onyx asks whether to go on.",
    workspace=Scope.TRUSTED,
    bounds=(1, 1000),
)
ALL = (
    ENABLED,
    REPEAT_PENALTY,
    TEMPERATURE,
    TOP_P,
    TOP_K,
    MIN_P,
    REASONING,
    PREFILL,
    MAX_TOKENS,
    AUTO_SUMMARIZE,
    MAX_SESSIONS,
    MAX_TOOL_ROUNDS,
)
