"""The engine and the chosen models, for `onyx doctor`. No model is loaded or downloaded."""

from collections.abc import Iterator
from contextlib import closing

from onyx_kernel import Check, Confinement, Launch, Onyx, OnyxError, Turn
from onyx_models import _catalog, _hardware
from onyx_models._engine.launch import private_engine
from onyx_models._settings import CONTEXT_SIZE
from onyx_models._store import fit, library, roles
from onyx_models._store.header import read_header
from onyx_models._store.integrity import check_libraries, check_model
from onyx_models._store.selection import chat_model_name

_VERSION = "import llama_cpp; print(llama_cpp.__version__)"
_REINSTALL = "Run `onyx plugins install --reinstall onyx-models`."


def checks(onyx: Onyx) -> Iterator[Check]:
    turn = onyx.new_turn()
    yield _engine(onyx, turn)
    machine = _hardware.machine(onyx)
    if advice := fit.idle_gpu_advice(machine):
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
    with closing(private_engine(onyx)) as channel:
        try:
            check_libraries(onyx, turn, channel.call("libraries", {}, turn.cancellation))
        except OnyxError as error:
            return Check("engine", "failed", str(error), _REINSTALL)
    launch = Launch([onyx.python, "-P", "-c", _VERSION], "engine", foreign=False)
    try:
        ended = onyx.run(launch, seconds=60, confine=Confinement(network=False, required=False))
    except OnyxError as error:
        return Check("engine", "failed", f"It does not start: {error}", _REINSTALL)
    said, complaint = (out.decode(errors="replace").strip() for out in (ended.stdout, ended.stderr))
    if ended.status:
        cause = complaint.rpartition("\n")[2] or f"exit status {ended.status}"
        return Check("engine", "failed", f"It does not start: {cause}", _REINSTALL)
    return Check("engine", "ok", f"llama-cpp-python {said}")


def _model(onyx: Onyx, turn: Turn, role: str, name: str, machine: _hardware.Machine) -> Check:
    label = f"{role} model"
    try:
        if (known := _catalog.find(onyx, name)) and not library.find(onyx, name):
            fix = f"Run `onyx models pull {known.name}`."
            return Check(label, "warning", f"{known.name} is not here yet.", fix)
        model = library.required(onyx, name)
        for part in _catalog.parts_of(model.path.name):
            check_model(onyx, turn, model.path.with_name(part))
        header = read_header(model.path)
    except OnyxError as error:
        fix = f"Fix that, or set {roles.SETTINGS[role].key} to another model."
        return Check(label, "failed", str(error), fix)
    if advice := fit.misfit(model.name, header, machine, onyx.settings[CONTEXT_SIZE]):
        return Check(label, "warning", f"{model.name} may not fit in memory.", advice)
    return Check(label, "ok", model.name)
