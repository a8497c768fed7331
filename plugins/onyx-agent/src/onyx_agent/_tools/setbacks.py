"""What has gone wrong in a turn, so that it is not tried again."""

from weakref import WeakKeyDictionary

from attrs import define, field

from onyx_kernel import Cancellation, Turn


@define
class TurnSetbacks:
    failed_edits: set[int] = field(factory=set)
    refused_checks: set[str] = field(factory=set)


class Setbacks:
    """A service. The copies of a turn share its cancellation, so that stands for the turn."""

    def __init__(self) -> None:
        self._turns: WeakKeyDictionary[Cancellation, TurnSetbacks] = WeakKeyDictionary()

    def of(self, turn: Turn) -> TurnSetbacks:
        return self._turns.setdefault(turn.cancellation, TurnSetbacks())
