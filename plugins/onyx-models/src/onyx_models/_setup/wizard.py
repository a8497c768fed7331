"""The wizard's steps. Enter takes the sensible choice at each."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from onyx_kernel import Cancelled, Onyx, OnyxError, Refused, Terminal
from onyx_models import _catalog, _hardware
from onyx_models._catalog import CatalogModel
from onyx_models._commands import server
from onyx_models._commands.switch import switch
from onyx_models._settings import COMPLETED, CONTEXT_SIZE
from onyx_models._setup import vscode
from onyx_models._store import fit, library, roles, selection
from onyx_models._store.upgrade import LARGE_BYTES

SKIP = "Skip setup"
OTHER, ADD, CONNECT = "Another model from the catalog", "Add a GGUF file", "Connect a server"
_BACK = "Back"
_MOST_INSTALLED_SHOWN = 8
_WELCOME = "Welcome to Onyx, a coding assistant that runs on your own machine."
_PRIVACY = """
Privacy
  With a local model your code stays on this machine. Onyx sends no telemetry.
  .onyxnoai     Files listed there reach no model, nor do keys and .env files."""
_GUARDS = """\
  Air gap       `onyx airgap on` blocks all outside connections, downloads included.
  Sanitizer     Finds secrets in a prompt, and redacts them before a model reads it.
  Activity log  `onyx log` shows what Onyx did, without what you wrote."""
_NO_GUARDS = "  For the air gap, sanitizer and log, run `onyx plugins install onyx-airgap`."
_EDITORS = """
Editors
  Have yours start `onyx lsp` for completions, or `onyx acp` for chat and the agent.
  Neovim has a plugin, in editors/nvim. docs/editors.md has the steps for each editor."""
_NO_EDITORS = "  For both commands, first run `onyx plugins install onyx-editor`."
_PRO = """
Already have Pro?
  Run `onyx license activate`, or `onyx license activate-file FILE` with no network."""

Choices = dict[str, Callable[[], object]]


def run_wizard(onyx: Onyx, profile: Path | None, *, lasting: bool) -> None:
    say, machine = onyx.host.notify, _hardware.machine(onyx)
    say(f"{_WELCOME}\n{fit.summary(machine)}\n\n{_catalog.QUALITY_NOTE}\n")
    choice = _ModelStep(onyx, machine, lasting).run()
    if choice == SKIP:
        onyx.settings.save(COMPLETED.key, True)
        say("`onyx setup` runs this again.")
        return
    if advice := roles.completion_advice(onyx, machine):
        say(f"\n{advice}")
    if choice:
        vscode.offer_import(onyx, profile)
    commands = onyx.commands()
    say(f"{_PRIVACY}\n{_GUARDS if 'airgap' in commands else _NO_GUARDS}")
    say(_EDITORS if "lsp" in commands else f"{_EDITORS}\n{_NO_EDITORS}")
    try:
        onyx.require_feature("compare")
    except Refused:
        say(_PRO)
    if choice:
        onyx.settings.save(COMPLETED.key, True)
        say('\nAll set. Try `onyx chat`, or `onyx ask "…"`. `onyx setup` runs this again.\n')
    else:
        name = fit.recommended(machine, onyx.settings[CONTEXT_SIZE])[0].name
        say(f"\nNobody is there to ask, so nothing was changed. Try: onyx models use {name}")


class _ModelStep:
    def __init__(self, onyx: Onyx, machine: _hardware.Machine, lasting: bool) -> None:
        self._onyx, self._machine = onyx, machine
        self._context_size = onyx.settings[CONTEXT_SIZE]
        default = fit.recommended(machine, self._context_size)[0]
        self._advised = [default, *filter(None, [fit.strongest(machine, self._context_size)])]
        self._switch = partial(switch, onyx, role="chat", ask=True, lasting=lasting)

    def run(self) -> str | None:
        """The choice that was carried out. `None` if nobody can be asked."""
        failed: set[str] = set()
        while True:
            choices = self._choices()
            # What has failed goes last, so that Enter cannot go round in a circle.
            order = [SKIP] * bool(failed) + sorted(choices, key=failed.__contains__) + [SKIP]
            choice = self._onyx.host.choose("Which model should answer?", [*dict.fromkeys(order)])
            if choice is None or choice == SKIP:
                return choice
            try:
                if choices[choice]() != _BACK:
                    return choice
            except Cancelled:
                raise
            except OnyxError as error:
                self._onyx.host.notify(f"{error}\n")
                failed.add(choice)

    def _choices(self) -> Choices:
        onyx, choices = self._onyx, Choices()
        current = roles.active(onyx).get("chat")
        if kept := roles.server(onyx) or (current and current.name):
            choices[f"Keep {kept}"] = lambda: None
        here = [e for e in library.listed(onyx) if e.can_chat and e.model != current]
        installed: Choices = {}
        for entry in here[:_MOST_INSTALLED_SHOWN]:
            notes = [fit.amount(entry.header.size), f"already here: {entry.model.source}"]
            notes += ["light"] * _catalog.is_light(entry.header.parameters)
            label = f"{entry.model.name} ({', '.join(notes)})"
            is_ours = entry.model.source in (library.DOWNLOADED, library.IN_FOLDER)
            (choices if is_ours else installed)[label] = partial(self._switch, entry.model.name)
        for model in self._advised:
            if not library.find(onyx, model.name):
                choices[f"Download {self._label(model)}"] = partial(self._take_advice, model)
        return choices | installed | {OTHER: self._other, ADD: self._add, CONNECT: self._connect}

    def _label(self, model: CatalogModel) -> str:
        notes = [fit.amount(_catalog.download_size(model))]
        notes += ["recommended"] * (model == self._advised[0])
        notes += ["stronger, and slower"] * (model in self._advised[1:])
        notes += ["light"] * _catalog.is_light(model.parameters)
        notes += ["non-commercial"] * (not model.commercial)
        if fit.misfit(model.name, model, self._machine, self._context_size):
            notes.append("too large here")
        return f"{model.name} ({', '.join(notes)})"

    def _take_advice(self, model: CatalogModel) -> None:
        if model.size >= LARGE_BYTES:
            self._switch(model.name)
        else:
            self._switch(
                selection.fetched_or_starter(self._onyx, self._onyx.new_turn(), model).name
            )

    def _other(self) -> object:
        names = {self._label(m): m.name for m in _catalog.models(self._onyx) if m.role == "chat"}
        choice = self._onyx.host.choose("Which one?", [_BACK, *names])
        return self._switch(names[choice]) if choice in names else _BACK

    def _add(self) -> object:
        # A file that is dragged to a terminal arrives in quotes.
        if not (typed := self._typed("The file", "", "models add FILE").strip("'\"")):
            return _BACK
        path = self._onyx.folder / Path(typed).expanduser()
        return self._switch(library.add(self._onyx, path, None).name)

    def _connect(self) -> None:
        server.servers(self._onyx)
        self._onyx.host.notify(server.USUAL_ADDRESSES)
        url = self._typed("The address", server.OLLAMA_ADDRESS, "models connect URL")
        server.connect(self._onyx, url, None)

    def _typed(self, question: str, default: str, instead: str) -> str:
        if not (isinstance(self._onyx.host, Terminal) and sys.stdin.isatty()):
            raise OnyxError(f"Onyx cannot ask for text here. Run `onyx {instead}`.")
        return str(click.prompt(question, default, show_default=bool(default), err=True)).strip()
