"""A commit message for the staged changes."""

import re

from onyx_chat._git import diff, drafting, settings
from onyx_chat._git.repository import Repository
from onyx_kernel import Context, Onyx, OnyxError, Turn

SIGNATURE = "Drafted with Onyx Code"
_TYPES = "feat, fix, docs, test, refactor, perf, style, build, ci, revert, chore"
_REQUEST = (
    "Write the git commit message for these changes. The first line says what the change does,"
    " in under 72 characters, {form}. Add a blank line and a sentence or two only if it needs"
    " explaining. Do not repeat the diff."
)
_CONVENTIONAL = f"in the conventional form type(scope): subject, where type is one of {_TYPES}"
_FREEFORM = "starting with a verb such as Add, Fix or Remove"

_TYPED = re.compile(rf"({_TYPES.replace(', ', '|')})((?:\([^()]*\))?!?): ", re.IGNORECASE)
_LABEL = re.compile(r"\A[#* ]*(?:(?:git )?commit(?: message)?|subject|title)\**:\**\s*", re.I)
_SIGNED = re.compile(rf"^\W{{0,4}}{SIGNATURE}\W{{0,4}}$", re.IGNORECASE | re.MULTILINE)
_TYPE_BY_PATH = {
    "docs": re.compile(r"\.(md|rst|adoc)$|^docs?/", re.IGNORECASE),
    "test": re.compile(r"(^|[/_.])(tests?|spec)[/_.]", re.IGNORECASE),
}
_TYPE_BY_VERB = {
    "fix": ("fix", "correct", "prevent", "handl", "avoid", "guard"),
    "feat": ("add", "implement", "introduc", "support", "creat", "allow"),
    "refactor": ("refactor", "renam", "mov", "extract", "simplif"),
}


def draft_commit_message(onyx: Onyx, turn: Turn, *, conventional: bool) -> str:
    staged = diff.staged(Repository(onyx, turn))
    if not staged.changes:
        raise OnyxError("Nothing is staged that the model may see. Stage changes with `git add`.")
    material = Context("Staged changes", staged.text(drafting.reading_room(onyx.model(turn))))
    request = _REQUEST.format(form=_CONVENTIONAL if conventional else _FREEFORM)
    if not (message := tidied(drafting.draft(onyx, turn, request, [material]))):
        raise OnyxError(f"The model wrote no commit message. {drafting.STRONGER_MODEL}")
    if conventional:
        message = typed(message, [change.path for change in staged.changes])
    return f"{message}\n\n{SIGNATURE}" if onyx.settings[settings.APPEND_SIGNATURE] else message


def tidied(draft: str) -> str:
    """A bare subject, then a blank line and the body, with no signature and no copy of the diff."""
    text = re.split(r"^(?:```|diff --git )", _SIGNED.sub("", draft), flags=re.MULTILINE)[0]
    subject, _, body = _LABEL.sub("", text.strip()).partition("\n")
    subject = subject.lstrip("# ").rstrip()
    for mark in ("**", '"', "`"):
        if subject.startswith(mark) and subject.endswith(mark) and subject.count(mark) == 2:
            subject = subject[len(mark) : -len(mark)]
    return f"{subject}\n\n{body.strip()}".strip()


def typed(message: str, paths: list[str]) -> str:
    """Small models often forget the type, which the files or the first word then give."""
    if given := _TYPED.match(message):
        return given[1].lower() + message[given.end(1) :]
    by_path = (kind for kind, pattern in _TYPE_BY_PATH.items() if all(map(pattern.search, paths)))
    by_verb = (kind for kind, verbs in _TYPE_BY_VERB.items() if message.lower().startswith(verbs))
    return f"{next(by_path, None) or next(by_verb, 'chore')}: {message}"
