"""Chat's settings."""

from onyx_kernel import Scope, Setting

ENABLED = Setting(
    "onyxcode.chat.enabled", True, "Whether questions are answered.", workspace=Scope.ALWAYS
)
REPEAT_PENALTY = Setting(
    "onyxcode.chat.repeatPenalty",
    1.1,
    "How strongly a reply is kept from repeating itself. 1 turns it off.",
    workspace=Scope.ALWAYS,
    bounds=(1.0, 1.5),
)
TEMPERATURE = Setting(
    "onyxcode.chat.temperature",
    0.2,
    "How much replies vary. 0 always takes the likeliest token.",
    workspace=Scope.ALWAYS,
    bounds=(0, 2),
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
    "Whether the older half of a conversation is summarized at 70% of the window.",
    workspace=Scope.ALWAYS,
)
MAX_SESSIONS = Setting(
    "onyxcode.chat.maxSessions",
    200,
    "How many sessions are kept for each project. The least recently used go first.",
    bounds=(1, 100_000),
)
MAX_TOOL_ROUNDS = Setting(
    "onyxcode.chat.maxToolRounds",
    25,
    "How many times the model may call tools in one turn.",
    workspace=Scope.TRUSTED,
    bounds=(1, 1000),
)
ALL = (
    ENABLED,
    REPEAT_PENALTY,
    TEMPERATURE,
    MAX_TOKENS,
    AUTO_SUMMARIZE,
    MAX_SESSIONS,
    MAX_TOOL_ROUNDS,
)
