"""Rewind and redo, for a session's files and pending changes."""

import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from onyx_chat._changes.pending import PendingChanges
from onyx_chat._checkpoints import store
from onyx_chat._checkpoints.reversal import Reversal, carry_out, reversal_of
from onyx_chat._checkpoints.store import Journal, Rewound, Step
from onyx_chat._checkpoints.versions import FOLDER, Contents, FileChange, Version
from onyx_chat._merge import lines_of, splices
from onyx_kernel import Onyx, OnyxError, Turn

_MOST_ROWS = 40
_LONGEST_COUNTED = 1 << 20
_DOUBT = "Onyx cannot tell whether a command changed these, or you did while it ran:"


@frozen
class Plan:
    turns: list[str]
    steps: list[str]
    reversal: Reversal
    pending: list[str]
    has_gap: bool = False

    @property
    def doubtful(self) -> list[FileChange]:
        """The writes that may undo a save of the user's."""
        return [write for write in self.reversal.files if write.path in self.reversal.doubtful]

    def rows(self) -> list[str]:
        """What will change, and what will not, for a person to read."""
        left, doubtful = self.reversal.left, self.doubtful
        files = [write for write in self.reversal.files if write.path not in self.reversal.doubtful]
        return [
            *_some((_row(change, self.reversal.contents) for change in files), len(files)),
            *_some(
                (f"drop     the pending change to {p}" for p in self.pending), len(self.pending)
            ),
            *_some((f"leave    {path}: {left[path]}" for path in left), len(left)),
            *["leave    changes of which no checkpoint was kept"] * self.has_gap,
            *[_DOUBT] * bool(doubtful),
            *_some((_row(change, self.reversal.contents) for change in doubtful), len(doubtful)),
        ]


class Rewinder:
    """For the session of `turn`, which says where that works."""

    def __init__(self, onyx: Onyx, turn: Turn) -> None:
        self._journal = Journal(onyx, turn.session or "none")
        self._pending = PendingChanges(onyx, turn)
        self._checkout = turn.workspace.at(onyx.workspace.root)
        self._room = store.room(onyx) // 2
        store.drop_hidden(onyx, turn.workspace.hider)

    def plan(
        self, turns: Sequence[str], staying: Collection[str], claimed: Collection[str] = ()
    ) -> Plan:
        """`turns` are the last of the chat, and `staying` the others.

        In the `claimed` files, each change whose author is not known is the user's.
        """
        state, wanted = self._journal.state(), [*turns]
        for turn in wanted:
            earlier = (gone for gone, heir in state.heirs if heir == turn)
            wanted += [gone for gone in earlier if gone not in wanted and gone not in staying]
        steps = self._journal.steps(wanted)
        pending = {change.path for turn in wanted for change in self._pending.staged_by(turn)}
        has_gap = self._journal.has_gap(wanted)
        reversal = self._reversal([*steps.values()], claimed)
        return Plan(wanted, [*steps], reversal, sorted(pending), has_gap)

    def rewind(self, plan: Plan, *, with_chat: bool, staged: Collection[str] = ()) -> list[str]:
        """Returns the files whose pending change stays, since another chat has built on it.

        `staged` is as the `paths` of `PendingChanges.withdraw`.
        """
        writes = [Step("", root, changes) for root, changes in plan.reversal.writes.items()]
        rewound = Rewound(time.time(), plan.turns, plan.steps, writes, dropped_chat=with_chat)
        withdrawal = self._pending.withdraw(*plan.turns, paths=staged, tell=not with_chat)
        try:
            # Before any write, so that what a killed rewind has done can be redone.
            self._journal.push(evolve(rewound, withdrawal=withdrawal), plan.reversal.contents)
            try:
                carry_out(plan.reversal, self._checkout)
            except OnyxError as error:
                self._journal.pop()
                raise OnyxError(f"{error} Fix that, and run `rewind` again.") from error
        except OnyxError:
            self._pending.restore(withdrawal)
            raise
        return withdrawal.stuck

    def set_aside(self, plan: Plan) -> Path | None:
        """Copies the files in which the plan may undo a save of the user's. Returns the folder."""
        reversal = plan.reversal
        copies: dict[str, bytes | Path] = {
            write.path: reversal.contents.get(
                write.before.id, self._checkout.root / root / write.path
            )
            for root, writes in reversal.writes.items()
            for write in writes
            if write.path in reversal.doubtful
            and write.before
            and (write.before.is_file or write.before.id in reversal.contents)
        }
        return self._journal.set_aside(copies) if copies else None

    def rewind_chat(self, turns: Sequence[str], heir: str | None) -> None:
        """These turns leave the chat. Their files stay, until `heir` too is rewound."""
        with self._journal.editing() as state:
            state.heirs += [(turn, heir) for turn in turns if heir]
        self._journal.push(Rewound(time.time(), [], dropped_chat=True), Contents())

    def latest(self) -> Rewound | None:
        """The rewind that `redo` would reverse."""
        return next(reversed(self._journal.state().rewinds), None)

    def redo(self, rewound: Rewound) -> list[str]:
        """Returns what it did, for a person to read."""
        reversal = self._reversal(rewound.writes)
        carry_out(reversal, self._checkout)
        stuck = self._pending.restore(rewound.withdrawal)
        self._journal.pop()
        reversal.left |= dict.fromkeys(stuck, "another pending change edits the same lines")
        back = (path for path in rewound.withdrawal.paths if path not in stuck)
        return [*Plan([], [], reversal, []).rows(), *(f"propose  {path}" for path in back)]

    def _reversal(self, steps: Sequence[Step], claimed: Collection[str] = ()) -> Reversal:
        with self._journal.reading() as stored:
            return reversal_of(steps, self._checkout, stored, self._room, claimed)


def _some(rows: Iterator[str], count: int) -> list[str]:
    first = [row for _, row in zip(range(_MOST_ROWS), rows, strict=False)]
    return first + [f"         and {count - _MOST_ROWS:,} more files"] * (count > _MOST_ROWS)


def _row(change: FileChange, contents: Contents) -> str:
    def lines(version: Version | None) -> list[str] | None:
        data = contents.get(version.id) if version and version != FOLDER else b""
        is_text = data is not None and len(data) < _LONGEST_COUNTED and b"\0" not in data
        return lines_of(data.decode("latin-1")) if data is not None and is_text else None

    row = f"{'restore' if change.after else 'delete':<8} {change.path}"
    if change.before and change.before != FOLDER and change.before.id not in contents:
        return f"{row} (too large for `redo` to bring back)"
    old, new = lines(change.before), lines(change.after)
    if old is None or new is None:
        return row
    edits = splices(old, new)
    return f"{row} (+{sum(len(e.lines) for e in edits)} -{sum(e.end - e.start for e in edits)})"
