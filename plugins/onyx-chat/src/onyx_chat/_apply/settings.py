"""Smart Apply's settings."""

from onyx_kernel import Scope, Setting

APPLY_MODE = Setting(
    "onyxcode.chat.applyMode",
    "auto",
    "With auto, a reply's code blocks are staged at once. With manual, they wait for /apply.",
    workspace=Scope.ALWAYS,
    choices=("auto", "manual"),
)
ALL = (APPLY_MODE,)
