"""`onyx rewind`, and the half of `redo` that reverses it."""

from pathlib import PurePath

import click

from onyx_chat._conversation.conversation import Conversation
from onyx_chat._conversation.sessions import Sessions
from onyx_kernel import Host, Onyx, OnyxError

_LONGEST_QUESTION = 70
_NOTE = "\nThe user has taken back all that your last {} turn(s) did to the files."
_EACH = "Ask about each"
_MINE, _COMMAND, _REST = "I did", "The command", "All the rest are the command's"


@click.command()
@click.argument("count", metavar="[N]", type=click.IntRange(1), default=1)
@click.option("--files", is_flag=True, help="Only the files and the pending changes.")
@click.option("--chat", is_flag=True, help="Only the conversation.")
@click.option(
    "--mine",
    metavar="PATH",
    multiple=True,
    help="You saved this file while a command ran. Repeatable.",
)
@click.pass_obj
def rewind(onyx: Onyx, count: int, files: bool, chat: bool, mine: tuple[str, ...]) -> None:
    """Undo the last N turns: chat, pending changes and files.

    Your own edits stay. `redo` reverses it.
    """
    from onyx_chat._checkpoints.rewind import Rewinder

    if files and chat:
        raise click.UsageError("Give --files or --chat, or neither for both.")
    conversation, host = Conversation.latest(onyx), onyx.host
    exchanges = conversation.read().exchanges
    if count > len(exchanges):
        held = f"only {len(exchanges)} turn(s)" if exchanges else "no turn"
        raise OnyxError(f"Nothing was rewound: this session has {held}.")
    going = exchanges[-count:]
    staying, turns = [e.id for e in exchanges[:-count]], [e.id for e in going]
    with conversation.working() as turn:
        rewinder = Rewinder(onyx, turn)
        claimed = {PurePath(path).as_posix() for path in mine}
        plan = None if chat else rewinder.plan(turns, staying, claimed)
        if unknown := claimed.difference(plan.reversal.left if plan else ()):
            raise OnyxError(
                f"Nothing was rewound: {min(unknown)} is not among the files in doubt."
                " Give --mine a path from the project's root."
            )
        rows = [] if files else [f"forget   {_shortened(e.question)}" for e in going]
        if not (rows := rows + (plan.rows() if plan else [])):
            host.notify("Those turns left no changes in your files.")
            return
        host.show("\n".join(rows))
        doubtful = [write.path for write in plan.doubtful] if plan else []
        doubt = f" Your own saves may be among {len(doubtful):,} of the files." * bool(doubtful)
        answer = host.choose(f"Rewind?{doubt}", ["Yes", "No", *[_EACH] * bool(doubtful)])
        if answer == "No":
            host.notify("Nothing was rewound.")
            return
        if plan:
            claimed |= _claimed(host, doubtful) if answer == _EACH else set()
            # The user may have saved a file while the question waited.
            plan = rewinder.plan(turns, staying, claimed) if answer else plan
            if answer == _EACH and (rows := plan.rows()):
                host.show("\n".join(rows))
            staged = [path for exchange in going for path in exchange.staged]
            if folder := rewinder.set_aside(plan):
                host.notify(f"Copies of the files that may hold your own saves are in {folder}.")
            if stuck := rewinder.rewind(plan, with_chat=not files, staged=staged):
                host.notify(f"Still pending, since later edits build on it: {', '.join(stuck)}.")
        else:
            rewinder.rewind_chat(turns, staying[-1] if staying else None)
        if files:
            with Sessions(onyx).editing(conversation.id) as session:
                session.exchanges[-1].note += _NOTE.format(count)
        else:
            conversation.drop_turns(count)
    what = "the files of " * files + "the chat of " * chat
    left = len(plan.reversal.left) if plan else 0
    but = f", but for {left:,} file(s) marked `leave`" * bool(left)
    host.notify(f"Rewound {what}{count} turn(s){but}. `redo` reverses that.")


def redo_rewind(onyx: Onyx, *, after: float | None) -> bool:
    """Reverse the session's latest rewind. False if it has none that is later than `after`."""
    from onyx_chat._checkpoints.rewind import Rewinder

    conversation = Conversation.latest(onyx)
    rewound = Rewinder(onyx, onyx.new_turn(session=conversation.id)).latest()
    if not rewound or rewound.at < (after or 0):
        return False
    with conversation.working() as turn:
        if rows := Rewinder(onyx, turn).redo(rewound):
            onyx.host.show("\n".join(rows))
    if rewound.dropped_chat:
        conversation.restore_turns()
    else:
        with Sessions(onyx).editing(conversation.id) as session:
            if last := session.last:
                last.note = last.note.rsplit(_NOTE.partition("{}")[0], 1)[0]
    onyx.host.notify("Reversed the rewind.")
    return True


def _claimed(host: Host, paths: list[str]) -> set[str]:
    """With no answer, a file is the user's."""
    claimed = set()
    for path in paths:
        answer = host.choose(f"Who changed {path}?", [_MINE, _COMMAND, _REST])
        if answer == _REST:
            break
        if answer != _COMMAND:
            claimed.add(path)
    return claimed


def _shortened(question: str) -> str:
    line = " ".join(question.split())
    return f'"{line[:_LONGEST_QUESTION]}{"..." * (len(line) > _LONGEST_QUESTION)}"'


COMMANDS = (rewind,)
