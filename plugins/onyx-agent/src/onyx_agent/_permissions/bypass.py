"""Skipping the questions for a while."""

from attrs import define

from onyx_kernel import Onyx, StatusItem


@define
class Bypass:
    """It is never stored, so it ends with this Onyx."""

    is_on: bool = False


def bypass_pills(onyx: Onyx) -> list[StatusItem]:
    return [StatusItem("bypass", "BYPASSING APPROVALS")] if onyx.get(Bypass).is_on else []
