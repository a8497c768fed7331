from onyx_kernel import Onyx


class Worktrees:
    def __init__(self, onyx: Onyx) -> None: ...
