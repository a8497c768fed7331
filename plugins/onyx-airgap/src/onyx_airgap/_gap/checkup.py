"""The air gap, for `onyx doctor`."""

from onyx_airgap._gap.settings import AIR_GAP
from onyx_kernel import Check, Onyx, Sandbox


def checks(onyx: Onyx) -> list[Check]:
    if not onyx.settings[AIR_GAP]:
        return []
    if onyx.find(Sandbox) is None:
        text = "It is on, but Onyx's own child processes still have network access."
        return [Check("air gap", "failed", text, "Run `onyx plugins install onyx-sandbox`.")]
    return [Check("air gap", "ok", "It is on. `onyx airgap verify` tests each layer.")]
