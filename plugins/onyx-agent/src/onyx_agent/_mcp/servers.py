from onyx_kernel import Onyx, StatusItem, Tool, Turn


class Servers:
    def __init__(self, onyx: Onyx) -> None: ...

    def tools(self, turn: Turn) -> list[Tool]:
        return []


def mcp_pills(onyx: Onyx) -> list[StatusItem]:
    return []
