"""The pill that says how completions are made."""

from onyx_fim._settings import ENABLED, TEMPLATE
from onyx_fim._templates import PREFIX_ONLY, TEMPLATES, choose
from onyx_kernel import Onyx


def describe(onyx: Onyx) -> str:
    if not onyx.settings[ENABLED]:
        return "off"
    if (setting := onyx.settings[TEMPLATE]) != "auto":
        is_blind = TEMPLATES[setting] is PREFIX_ONLY
        return "from the prefix only" if is_blind else f"fill-in-the-middle ({setting})"
    if (model := onyx.known_model("completion")) is None:
        return "on"
    if (template := choose(setting, model)) is not PREFIX_ONLY:
        return f"fill-in-the-middle ({template.name})"
    lack = "no FIM tokens" if model.controls else f"no known FIM tokens; see {TEMPLATE.key}"
    return f"from the prefix only ({model.name} has {lack})"
