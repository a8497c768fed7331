"""The settings of next-edit prediction. The model is a setting of the backend that runs it."""

import re

from onyx_kernel import OnyxError, Scope, Setting

_FORMAT_BY_NAME = {
    "zeta-2.1": r"zeta[-_: ]?v?2[._-]1(?![\db])",
    "zeta-2": r"zeta[-_: ]?v?2(?!\.?\d)",
    "sweep": r"sweep",
}

ENABLED = Setting(
    "onyxcode.nextEdit.enabled",
    True,
    "Suggest the next edit: a rename's next site, or what a next-edit model predicts.",
    workspace=Scope.ALWAYS,
)
DEBOUNCE_MS = Setting(
    "onyxcode.nextEdit.debounceMs",
    400,
    "How long typing must pause before the next-edit model is asked.",
    workspace=Scope.ALWAYS,
    bounds=(0, 10_000),
)
FORMAT = Setting(
    "onyxcode.nextEdit.format",
    "auto",
    "The next-edit model's prompt format. With auto, it is chosen from the model's name.",
    workspace=Scope.ALWAYS,
    choices=("auto", *_FORMAT_BY_NAME),
)


def format_for(model: str, chosen: str) -> str:
    """A model answers nonsense in a format that is not its own, so there is no default."""
    if chosen != "auto":
        return chosen
    for name, pattern in _FORMAT_BY_NAME.items():
        if re.search(pattern, model, re.IGNORECASE):
            return name
    raise OnyxError(
        f"The name {model} does not tell its next-edit format."
        f" Set {FORMAT.key} to one of {', '.join(_FORMAT_BY_NAME)}."
    )
