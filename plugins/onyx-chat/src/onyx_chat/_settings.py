"""Chat's settings."""

from onyx_kernel import Scope, Setting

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
ALL = (REPEAT_PENALTY, TEMPERATURE, MAX_TOKENS)
