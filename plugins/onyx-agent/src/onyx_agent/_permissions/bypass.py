from onyx_kernel import Onyx, StatusItem


class Bypass: ...


def bypass_pills(onyx: Onyx) -> list[StatusItem]:
    return []
