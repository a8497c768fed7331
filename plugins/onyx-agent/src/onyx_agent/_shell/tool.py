from onyx_kernel import Onyx, Tool, Turn


def shell_tools(onyx: Onyx, turn: Turn) -> list[Tool]:
    return []
