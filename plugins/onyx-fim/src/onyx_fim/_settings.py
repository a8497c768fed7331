"""The settings of completion."""

from onyx_fim._templates import TEMPLATES, FimTemplate, choose
from onyx_kernel import Model, Onyx, OnyxError, Scope, Setting


def _switch(name: str, description: str) -> Setting[bool]:
    return Setting(f"onyxcode.autocomplete.{name}", True, description, workspace=Scope.ALWAYS)


ENABLED = _switch("enabled", "Suggest code while you type.")
MULTI_LINE = _switch("multiLine", "Let a completion run to the end of its block.")
CROSS_FILE = _switch("crossFileContext", "Show the model other open files, and related code.")
SMART_TRIGGER = _switch(
    "smartTrigger", "Keep quiet in strings and comments, while you delete, and after a dismissal."
)
PREDICTIVE_EDITS = _switch(
    "predictiveEdits", "After you change a value, offer the same change on similar lines."
)
DEBOUNCE_MS = Setting(
    "onyxcode.autocomplete.debounceMs",
    400,
    "The pause in typing before a model on another machine is asked. A local one does not wait.",
    workspace=Scope.ALWAYS,
    bounds=(0, 10_000),
)
MAX_TOKENS = Setting(
    "onyxcode.autocomplete.maxTokens",
    128,
    "The longest completion, in tokens.",
    workspace=Scope.ALWAYS,
    bounds=(1, 4096),
)
TEMPERATURE = Setting(
    "onyxcode.autocomplete.temperature",
    0.1,
    "0 always takes the likeliest token.",
    workspace=Scope.ALWAYS,
    bounds=(0, 2),
)
CONFIDENCE = Setting(
    "onyxcode.autocomplete.minConfidence",
    0.1,
    "End a suggestion where the model rates its line as less likely than this. 0 never does.",
    workspace=Scope.ALWAYS,
    bounds=(0, 1),
)
WINDOW = Setting(
    "onyxcode.autocomplete.windowChars",
    0,
    "Characters that the model reads before the cursor. With 0, its measured speed decides.",
    workspace=Scope.TRUSTED,
    bounds=(0, 200_000),
)
WARM_UP = Setting(
    "onyxcode.autocomplete.warmUp",
    True,
    "Prefill the text around the cursor before a completion is asked for.",
    workspace=Scope.TRUSTED,
)
WRITE_AHEAD = Setting(
    "onyxcode.autocomplete.writeAhead",
    True,
    "Draft the line while you type, except on battery. Needs warmUp.",
    workspace=Scope.TRUSTED,
)
TEMPLATE = Setting(
    "onyxcode.ai.fimTemplate",
    "auto",
    "The fill-in-the-middle format. With auto, the model's tokens or its name decide.",
    workspace=Scope.ALWAYS,
    choices=("auto", *TEMPLATES),
)
ALL = (
    *(ENABLED, MULTI_LINE, CROSS_FILE, SMART_TRIGGER, PREDICTIVE_EDITS),
    *(DEBOUNCE_MS, MAX_TOKENS, TEMPERATURE, CONFIDENCE, WINDOW, WARM_UP, WRITE_AHEAD, TEMPLATE),
)


def is_allowed(onyx: Onyx, path: str, *switches: Setting[bool]) -> bool:
    """Not if it is hidden, AI is off, the settings cannot be read, or a switch is off."""
    try:
        return all(onyx.settings[s] for s in switches) and onyx.workspace.is_visible(path)
    except OnyxError:
        return False


def template_for(onyx: Onyx, model: Model) -> FimTemplate:
    added = [template for given in onyx.collect("register_fim_templates") for template in given]
    return choose(onyx.settings[TEMPLATE], model, added)
