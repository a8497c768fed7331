"""Shows a comparison, and does what the user makes of it."""

import json
from collections.abc import Sequence
from typing import Any

from onyx_kernel import MissingPlugin, Onyx, OnyxError
from onyx_models._compare import lineup
from onyx_models._compare.contest import Contest, Entry
from onyx_models._hookspecs import OpenQuestion
from onyx_models._store import roles
from onyx_models._store.library import Installed

LETTERS = "ABCDE"
READ, KEEP, ACTIVATE = "Read the answers", "Keep an answer", "Make a model active"
CHANGE, DONE, ALL = "Change models and ask again", "Done", "All of them"


def compare(
    onyx: Onyx, text: str, models: Sequence[Installed], *, keep: str | None, as_json: bool
) -> None:
    turn = onyx.new_turn()
    if not (found := onyx.collect("open_question", question=text, turn=turn)):
        raise MissingPlugin("Comparing", "onyx-chat")
    question: OpenQuestion = found[0]
    while True:
        entries = [Entry(letter, model) for letter, model in zip(LETTERS, models, strict=False)]
        onyx.get(Contest).run(question, entries, turn, present=not (as_json or keep))
        answered = [entry for entry in entries if entry.completion]
        if as_json:
            onyx.host.show(json.dumps([_row(entry) for entry in entries]), "json")
        elif keep or not answered:
            _read(onyx, answered)
        elif _review(onyx, question, answered) == CHANGE:
            models = lineup.pick_afresh(onyx)
            continue
        break
    for entry in answered:
        if entry.letter == keep:
            _keep(onyx, question, entry)
    if errors := [entry.error for entry in entries if entry.error]:
        summary = OnyxError(f"{len(errors)} of {len(entries)} models failed.")
        raise summary if answered else errors[0]


def show_set(onyx: Onyx, models: Sequence[Installed], *, as_json: bool) -> None:
    names = [model.name for model in models]
    if as_json:
        onyx.host.show(json.dumps(names), "json")
    else:
        onyx.host.show(f"The next comparison is of {' and '.join(names)}.")


def _review(onyx: Onyx, question: OpenQuestion, answered: list[Entry]) -> str | None:
    """Returns the last choice. With nobody to ask, it shows every answer."""
    if all(entry.is_presented for entry in answered):
        return _review_by_buttons(onyx, question, answered)
    by_label = {entry.label: entry for entry in answered}
    actions = [READ, KEEP, ACTIVATE, CHANGE, DONE]
    while (action := onyx.host.choose("What next?", actions)) in (READ, KEEP, ACTIVATE):
        label = onyx.host.choose("Which?", [ALL] * (action == READ) + [*by_label])
        if action == READ:
            _read(onyx, [by_label[label]] if label in by_label else answered)
        elif label in by_label and action == KEEP:
            _keep(onyx, question, by_label[label])
            break
        elif label in by_label:
            roles.activate(onyx, by_label[label].model)
        actions[0], actions[-1] = DONE, READ  # Enter now leaves, and the rest keep their numbers.
    if action is None and actions[0] == READ:
        _read(onyx, answered)
    return action


def _review_by_buttons(onyx: Onyx, question: OpenQuestion, answered: list[Entry]) -> str | None:
    owners = {button: entry for entry in answered for button in entry.buttons}
    while (action := onyx.host.choose("What next?", [DONE, CHANGE, *owners])) in owners:
        if action == (entry := owners[action]).buttons[0]:
            _keep(onyx, question, entry)
            break
        roles.activate(onyx, entry.model)
    return action


def _read(onyx: Onyx, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.completion:
            onyx.host.show(f"\n== {entry.label} ==")
            onyx.host.show(entry.completion.text, "markdown")


def _keep(onyx: Onyx, question: OpenQuestion, entry: Entry) -> None:
    if entry.completion:
        onyx.host.notify(f"The answer of {entry.label} is now the session's last.")
        question.keep(entry.completion)


def _row(entry: Entry) -> dict[str, Any]:
    completion = entry.completion
    return {
        "label": entry.letter,
        "model": entry.model.name,
        "text": completion and completion.text,
        "finish_reason": completion.finish_reason if completion else "error",
        "error": entry.error and str(entry.error),
        "tokens_in": completion.tokens_in if completion else 0,
        "tokens_out": entry.tokens,
        "load_seconds": round(entry.load_seconds, 2),
        "seconds": round(entry.seconds, 2),
        "tokens_per_second": round(entry.tokens_per_second, 1),
    }
