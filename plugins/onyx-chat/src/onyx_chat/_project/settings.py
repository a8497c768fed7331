"""The settings of project context."""

from onyx_kernel import Scope, Setting

INSTRUCTIONS_FILE = Setting(
    "onyxcode.chat.instructionsFile",
    "",
    "An extra rules file, relative to the project's root. It is read first.",
    workspace=Scope.ALWAYS,
)
INSTRUCTIONS_MAX_BYTES = Setting(
    "onyxcode.chat.instructionsMaxBytes",
    4096,
    "The size limit for that file, and for .onyx/instructions.md.",
    workspace=Scope.ALWAYS,
    bounds=(256, 1 << 20),
)
PRIMER = Setting(
    "onyxcode.chat.primer",
    True,
    "Tell the model the project's layout, README, manifests and main symbols.",
    workspace=Scope.ALWAYS,
)
GIT_DIFF_MODE = Setting(
    "onyxcode.chat.gitDiffMode",
    "auto",
    "Send uncommitted changes with a question. With auto, only when the model has not seen them.",
    workspace=Scope.ALWAYS,
    choices=("auto", "always", "off"),
)
GIT_DIFF_MAX_BYTES = Setting(
    "onyxcode.chat.gitDiffMaxBytes",
    4096,
    "The size limit for the uncommitted changes that are sent.",
    workspace=Scope.ALWAYS,
    bounds=(128, 1 << 20),
)
WHOLE_CODEBASE = Setting(
    "onyxcode.chat.wholeCodebaseMode",
    False,
    "Send every file that fits, except those in .gitignore and .onyxignore.",
    workspace=Scope.ALWAYS,
)
ALL = (
    INSTRUCTIONS_FILE,
    INSTRUCTIONS_MAX_BYTES,
    PRIMER,
    GIT_DIFF_MODE,
    GIT_DIFF_MAX_BYTES,
    WHOLE_CODEBASE,
)
