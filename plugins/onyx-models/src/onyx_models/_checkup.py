"""The engine and the chosen models, for `onyx doctor`. No model is loaded or downloaded."""

from collections.abc import Iterator
from contextlib import closing

from onyx_kernel import Check, Confinement, Launch, Onyx, OnyxError, Turn
from onyx_models import _hardware
from onyx_models._engine.channel import Channel
from onyx_models._integrity.checks import check_libraries, check_model
from onyx_models._settings import CONTEXT_SIZE
from onyx_models._store import catalog, fitting, library, roles
from onyx_models._store.choosing import chat_model_name
from onyx_models._store.header import read_header

_VERSION = "import llama_cpp; print(llama_cpp.__version__)"
_REINSTALL = "Reinstall onyx-models and llama-cpp-python, which needs a C++ compiler."


def checks(onyx: Onyx) -> Iterator[Check]:
    turn = onyx.new_turn()
    yield _engine(onyx, turn)
    machine = _hardware.machine(onyx)
    if advice := fitting.idle_gpu_advice(machine):
        yield Check("engine", "warning", "Your GPU is idle.", advice)
    names = {role: onyx.settings[setting].strip() for role, setting in roles.SETTINGS.items()}
    names["chat"] = "" if roles.server(onyx) else chat_model_name(onyx) or ""
    if not (names["chat"] or roles.server(onyx)):
        fix = "Run `onyx setup`. Otherwise the first question chooses one, and may download it."
        yield Check("chat model", "warning", "None is chosen yet.", fix)
    for role, name in names.items():
        if name:
            yield _model(onyx, turn, role, name, machine)


def _engine(onyx: Onyx, turn: Turn) -> Check:
    with closing(Channel(onyx, "no model", uses_every_core=False)) as channel:
        try:
            check_libraries(onyx, turn, channel.call("libraries", {}, turn.cancellation))
        except OnyxError as error:
            return Check("engine", "failed", str(error), _REINSTALL)
    launch = Launch([onyx.python, "-P", "-c", _VERSION], "engine", foreign=False)
    with onyx.spawn(launch, confine=Confinement(network=False, required=False)) as child:
        said, complaint = (text.decode(errors="replace").strip() for text in child.communicate())
    if child.returncode:
        cause = complaint.rpartition("\n")[2] or f"exit status {child.returncode}"
        return Check("engine", "failed", f"It does not start: {cause}", _REINSTALL)
    return Check("engine", "ok", f"llama-cpp-python {said}")


def _model(onyx: Onyx, turn: Turn, role: str, name: str, machine: _hardware.Machine) -> Check:
    label = f"{role} model"
    try:
        if (known := catalog.find(name)) and not library.find(onyx, name):
            fix = f"Run `onyx models pull {known.name}`."
            return Check(label, "warning", f"{known.name} is not here yet.", fix)
        model = library.required(onyx, name)
        for part in catalog.parts_of(model.path.name):
            check_model(onyx, turn, model.path.with_name(part))
        header = read_header(model.path)
    except OnyxError as error:
        fix = f"Mend that, or set {roles.SETTINGS[role].key} to another model."
        return Check(label, "failed", str(error), fix)
    if advice := fitting.misfit(model.name, header, machine, onyx.settings[CONTEXT_SIZE]):
        return Check(label, "warning", f"{model.name} may not fit in memory.", advice)
    return Check(label, "ok", model.name)
