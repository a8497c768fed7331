"""How each family of models spells its reasoning and its tool calls."""

import re

from attrs import field, frozen
from attrs.validators import min_len


def _captures(_: object, attribute: object, pattern: str) -> None:
    if pattern and re.compile(pattern).groups != 1:
        raise ValueError(f"the pattern {pattern} must have exactly one group")


@frozen
class ReasoningFormat:
    """A model family's reasoning, which comes between `start` and `end`."""

    start: str
    end: str = field(validator=min_len(1))
    framing: tuple[str, ...] = field(default=(), kw_only=True)
    """Other tags that the family puts around its answer. They end reasoning, and are dropped."""
    lone_end: bool = field(default=True, kw_only=True)
    """Whether `end` also counts with no `start`, which a chat template may have written."""
    opened_for: str = field(default="", kw_only=True)
    """A regular expression for the names of models whose template usually does write `start`."""


@frozen
class CallFormat:
    """A model family's tool call, which comes between `start` and `end`.

    With no `name`, the body is any number of calls: JSON objects with a name and arguments, Python
    calls, or calls in other formats.
    """

    start: str = field(validator=min_len(1))
    end: str = ""
    name: str = field(default="", kw_only=True, validator=_captures)
    """A regular expression for what follows `start`, whose group is the tool's name. After it come
    the arguments, as a JSON object or as `key` says."""
    key: str = field(default="", kw_only=True, validator=_captures)
    """A regular expression for what stands before a value, whose group is the argument's name."""
    value_end: str = field(default="", kw_only=True)
    """The text after each value. A newline in front of it may be left out."""
    ambiguous: bool = field(default=False, kw_only=True)
    """Ordinary text can begin like this too, so it is a call only if it names an offered tool."""


Format = ReasoningFormat | CallFormat

_NAME = r"([\w.:/-]{1,128})"
_DSML = "\uff5cDSML\uff5c"


def _deepseek(words: str) -> str:
    return "<\uff5c" + words.replace(" ", "\u2581") + "\uff5c>"


def _invoke(space: str = "", call: str = "invoke", argument: str = "parameter") -> CallFormat:
    return CallFormat(
        f"<{space}{call} name=",
        f"</{space}{call}>",
        name=f'"{_NAME}">',
        key=f'<{space}{argument} name="{_NAME}"[^<>]{{0,40}}>',
        value_end=f"</{space}{argument}>",
    )


def _keyed(tag: str = "{}") -> CallFormat:
    call, key, value = map(tag.format, ("tool_call", "arg_key", "arg_value"))
    return CallFormat(
        f"<{call}>",
        f"</{call}>",
        name=rf"\s*{_NAME}(?:<tool_sep:\w+>)?",
        key=rf"<{re.escape(key)}>{_NAME}</{re.escape(key)}>\s*<{re.escape(value)}>",
        value_end=f"</{value}>",
    )


BUILT_IN: tuple[Format, ...] = (
    ReasoningFormat(
        "<think>",
        "</think>",
        opened_for=r"qwen-?3\.[5-9]|qwq|thinking|glm-?(4\.7|5)|nemotron|\br1\b|minimax-m2",
    ),
    *(
        ReasoningFormat(f"<{tag}>", f"</{tag}>")
        for tag in (
            "thinking",
            "thought",
            "reasoning",
            "seed:think",
            "mm:think",
            "ifm|think",
            "think:opensource",
        )
    ),
    # Kimi-VL, Mistral, Gemma 4, Command and Apriel.
    ReasoningFormat("\u25c1think\u25b7", "\u25c1/think\u25b7"),
    ReasoningFormat("[THINK]", "[/THINK]"),
    ReasoningFormat("<|channel>thought", "<channel|>"),
    ReasoningFormat(
        "<|START_THINKING|>",
        "<|END_THINKING|>",
        framing=("<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|START_TEXT|>", "<|END_TEXT|>"),
    ),
    ReasoningFormat("", "[BEGIN FINAL RESPONSE]", framing=("[END FINAL RESPONSE]",)),
    # Harmony, which gpt-oss speaks.
    ReasoningFormat(
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant",
        framing=(
            "<|start|>assistant",
            "<|channel|>final<|message|>",
            "<|channel|>commentary<|message|>",
            "<|channel|>commentary",
            "<|channel|>analysis",
            "<|end|>",
            "<|return|>",
        ),
    ),
    # Muse, Solar, Inkling and Kimi K3.
    ReasoningFormat(
        "to=self<|message|>",
        "<|eom|>",
        framing=("<|start|>assistant", "to=user<|message|>"),
        lone_end=False,
    ),
    ReasoningFormat(
        "<|think|>", "<|end|>", framing=("<|begin|>assistant", "<|content|>"), lone_end=False
    ),
    ReasoningFormat(
        "<|content_thinking|>",
        "<|end_message|>",
        framing=("<|message_model|>", "<|content_text|>", "<|end_message|>"),
        lone_end=False,
    ),
    ReasoningFormat(
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|>",
        framing=("<|open|>response<|sep|>", "<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    ),
    # Hermes, Qwen and Granite 4, and others that differ only in the tag.
    *(
        CallFormat(f"<{tag}>", f"</{tag}>")
        for tag in (
            "tool_call",
            "tool_calls",
            "function_call",
            "function_calls",
            "TOOLCALL",
            "seed:tool_call",
            "minimax:tool_call",
            "ifm|tool_calls",
            "tool_calls:opensource",
            f"{_DSML}function_calls",
            f"{_DSML}tool_calls",
        )
    ),
    # Qwen3-Coder, Nemotron 3 and Functionary.
    CallFormat(
        "<function=",
        "</function>",
        name=f"{_NAME}>",
        key=rf"<parameter={_NAME}>(?:\r?\n)?",
        value_end="\n</parameter>",
    ),
    # GLM, K2-Horizon and Hunyuan.
    *map(_keyed, ("{}", "ifm|{}", "{}:opensource")),
    # MiniMax, DeepSeek V3.2 and MiniCPM.
    _invoke(),
    _invoke(_DSML),
    _invoke(call="function", argument="param"),
    # Harmony.
    *(
        CallFormat(start, "<|call|>", name=rf"{_NAME}(?:\s|<\|\w{{1,9}}\|>|[a-z]){{0,60}}")
        for start in ("to=functions.", "<|channel|>commentary to=")
    ),
    # Mistral.
    CallFormat("[TOOL_CALLS]", name=rf"\s*{_NAME}(?:\[CALL_ID\]\w{{0,40}})?(?:\[ARGS\])?"),
    CallFormat("[TOOL_CALLS]"),
    # Gemma 4.
    CallFormat("<|tool_call>", "<tool_call|>", name=f"call:{_NAME}"),
    # DeepSeek R1 and V3.
    CallFormat(_deepseek("tool calls begin"), _deepseek("tool calls end")),
    CallFormat(
        _deepseek("tool call begin"),
        f"```{_deepseek('tool call end')}",
        name=rf"function{_deepseek('tool sep')}{_NAME}\s*```json",
    ),
    CallFormat(
        _deepseek("tool call begin"), _deepseek("tool call end"), name=_NAME + _deepseek("tool sep")
    ),
    # Kimi K2.
    CallFormat("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
    CallFormat(
        "<|tool_call_begin|>",
        "<|tool_call_end|>",
        name=r"\s*([\w./-]{1,128})(?::\d{1,9})?\s*<\|tool_call_argument_begin\|>",
    ),
    # Solar.
    CallFormat("<|tool_calls|>"),
    CallFormat(
        "<|tool_call:begin|>",
        "<|tool_call:end|>",
        name=rf"[\w-]{{0,64}}<\|tool_call:name\|>{_NAME}<\|tool_call:args\|>",
    ),
    # LFM, Granite 3, Llama 3, Command, Apertus, GigaChat and Inkling.
    CallFormat("<|tool_call_start|>", "<|tool_call_end|>"),
    CallFormat("<|tool_call|>"),
    CallFormat("<|python_tag|>"),
    CallFormat("<|START_ACTION|>", "<|END_ACTION|>"),
    CallFormat("<|tools_prefix|>", "<|tools_suffix|>"),
    CallFormat("<|function_call|>"),
    CallFormat("<|content_invoke_tool_json|>", "<|end_message|>"),
    # What models write when they ignore their template.
    CallFormat("```tool_call", "```"),
    CallFormat("```tool_code", "```"),
    CallFormat("<name>", "</arguments>", name=rf"{_NAME}</name>\s*<arguments>", ambiguous=True),
    *(
        CallFormat(f"<{tag}>", f"</{tag}>", ambiguous=True)
        for tag in ("tools", "tool", "function", "response", "json", "xml")
    ),
    *(
        CallFormat(f"```{language}", "```", ambiguous=True)
        for language in ("jsonc", "json", "JSON", "xml", "")
    ),
    CallFormat("[", "]", ambiguous=True),
)
