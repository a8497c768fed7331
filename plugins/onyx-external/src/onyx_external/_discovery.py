"""Learns which kind of server is there, which model will answer, and its live window."""

import re
from urllib.parse import urlencode

from attrs import evolve

from onyx_external._address import Address, parse_address
from onyx_external._failures import Fault
from onyx_external._json import Json, at, count, objects, text
from onyx_external._profile import Kind, Profile
from onyx_external._server import Server
from onyx_external._settings import MODEL, URL
from onyx_kernel import Model

_ASSUMED_WINDOW = 8192
_LM_STUDIO_WINDOW = 4096
"""What LM Studio gives a model that it loads on demand, unless told otherwise."""
_OLLAMA_CLOUD = "https://ollama.com"
_NOT_FOR_CHAT = re.compile("embed|rerank|whisper", re.IGNORECASE)
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window")


def discover(server: Server, wanted: str, context_size: int) -> Profile:
    with server.reporting():
        profile = _identify(server, wanted, context_size)
    remote = bool(profile.forwards_to) or not server.address.connection.is_loopback
    return evolve(profile, model=evolve(profile.model, remote=remote))


def cloud_of(name: str, entry: Json) -> Address | None:
    """Where Ollama forwards a model's prompts: a loopback address does not mean a local model."""
    if host := text(entry, "remote_host"):
        try:
            return parse_address(host)
        except ValueError:
            raise Fault(f"forwards {name} to an address that Onyx cannot read") from None
    return parse_address(_OLLAMA_CLOUD) if re.search(r":(.*-)?cloud$", name.lower()) else None


def parameters_in(label: str) -> int | None:
    """The number in a label such as `7.6B`, `135M` or `8x7B`."""
    if match := re.fullmatch(r"(?:(\d{1,3})X)?(\d{1,4}(?:\.\d+)?)([MBT])", label.upper()):
        unit = {"M": 1e6, "B": 1e9, "T": 1e12}[match[3]]
        return round(int(match[1] or 1) * float(match[2]) * unit)
    return None


def _identify(server: Server, wanted: str, context_size: int) -> Profile:
    listed = objects(server.fetch("/v1/models"), "data")
    owners = {text(entry, "owned_by") for entry in listed}
    if "vllm" in owners:
        return _listed(Kind.VLLM, listed, wanted, context_size)
    # llama-server imitates parts of Ollama's API, so it is ruled out first.
    if "llamacpp" in owners or "default_generation_settings" in server.probe("/props"):
        return _llama_server(server, listed, wanted, context_size)
    if isinstance((tags := server.probe("/api/tags")).get("models"), list):
        return _ollama(server, objects(tags, "models"), wanted, context_size)
    if models := [m for m in objects(server.probe("/api/v1/models"), "models") if text(m, "key")]:
        return _lm_studio(models, wanted, context_size)
    return _listed(Kind.GENERIC, listed, wanted, context_size)


def _listed(kind: Kind, listed: list[Json], wanted: str, context_size: int) -> Profile:
    name, entry = _choose(listed, wanted)
    live = next(filter(None, (count(entry, field) for field in _WINDOW_FIELDS)), None)
    return _profile(kind, name, live, context_size, None)


def _llama_server(server: Server, listed: list[Json], wanted: str, context_size: int) -> Profile:
    # As a router it lists several models, and describes the one that the query names.
    loaded_first = sorted(listed, key=lambda entry: text(entry, "status", "value") != "loaded")
    name, entry = _choose(loaded_first, wanted)
    props = server.fetch("/props?" + urlencode({"model": name}) if "status" in entry else "/props")
    live = count(props, "default_generation_settings", "n_ctx")
    profile = _profile(
        Kind.LLAMA_SERVER, name, live, context_size, count(entry, "meta", "n_params")
    )
    # What it can do is told only for the default template, and a model may have a second one.
    untaught = at(props, "chat_template_caps", "supports_tools") is False
    taught = not untaught or "chat_template_tool_use" in props
    return evolve(profile, model=evolve(profile.model, has_tool_template=taught))


def _lm_studio(models: list[Json], wanted: str, context_size: int) -> Profile:
    chat = [model for model in models if text(model, "type") != "embedding"]
    loaded = [{**model, **one} for model in chat for one in objects(model, "loaded_instances")]
    by_key = [{**model, "id": model["key"]} for model in (*loaded, *chat)]
    name, entry = _choose(loaded + by_key, wanted)
    live = count(entry, "config", "context_length")
    parameters = parameters_in(text(entry, "params_string"))
    profile = _profile(Kind.LM_STUDIO, name, live, context_size, parameters, _LM_STUDIO_WINDOW)
    return evolve(profile, settled=bool(live))


def _ollama(server: Server, tags: list[Json], wanted: str, context_size: int) -> Profile:
    running = {text(m, "name").lower(): m for m in objects(server.probe("/api/ps"), "models")}
    installed = {text(tag, "name").lower(): tag for tag in tags}
    # A cloud model is used only when it is asked for by name.
    local = [text(tag, "name") for tag in tags if not cloud_of(text(tag, "name"), tag)]
    for name in [wanted] if wanted else sorted(local, key=lambda n: n.lower() not in running):
        tagged = name.lower() if ":" in name.rpartition("/")[2] else f"{name.lower()}:latest"
        cloud = cloud_of(name, installed.get(tagged, {}))
        server.check_forwarding(cloud)  # Even describing a cloud model can reach the cloud.
        shown = server.fetch("/api/show", {"model": name})
        if (shown or tagged in installed) and _can(shown, "completion"):
            size = context_size or count(running.get(tagged), "context_length")
            return _ollama_model(name, shown, size, cloud or cloud_of(name, shown))
    raise Fault(
        f"has no chat model named {wanted}" if wanted else "has no local chat model",
        f"it has {', '.join(installed) or 'none'}",
        f"Fetch one with `ollama pull`, or set {MODEL.key}.",
    )


def _ollama_model(name: str, shown: Json, size: int | None, cloud: Address | None) -> Profile:
    """Ollama reloads a model whenever `num_ctx` changes, so the size is chosen once, here."""
    facts = at(shown, "model_info")
    trained = count(facts, f"{text(facts, 'general.architecture')}.context_length")
    if not size and (own := re.search(r"^num_ctx +(\d{1,9})$", text(shown, "parameters"), re.M)):
        size = int(own[1])
    size = size or (trained if cloud else None) or _ASSUMED_WINDOW
    parameters = count(facts, "general.parameter_count") or parameters_in(
        text(shown, "details", "parameter_size")
    )
    window = min(size, trained or size)
    model = Model(name, window, parameters=parameters, has_tool_template=_can(shown, "tools"))
    return Profile(kind=Kind.OLLAMA, model=model, forwards_to=cloud)


def _can(shown: Json, capability: str) -> bool:
    """An older Ollama lists no capabilities, and gets the benefit of the doubt."""
    capabilities = shown.get("capabilities")
    return not isinstance(capabilities, list) or capability in capabilities


def _choose(entries: list[Json], wanted: str) -> tuple[str, Json]:
    """A name that is not listed is still tried, since servers have aliases."""
    for entry in entries:
        name = text(entry, "id")
        if name and (name == wanted if wanted else not _NOT_FOR_CHAT.search(name)):
            return name, entry
    if not wanted:
        raise Fault(
            "lists no chat model at /v1/models",
            advice=f"Check {URL.key}, load a model there, or name one in {MODEL.key}.",
        )
    return wanted, {}


def _profile(
    kind: Kind,
    name: str,
    live: int | None,
    context_size: int,
    parameters: int | None,
    assumed: int = _ASSUMED_WINDOW,
) -> Profile:
    limits = [limit for limit in (live, context_size) if limit]
    model = Model(name, min(limits, default=assumed), parameters=parameters)
    return Profile(kind=kind, model=model, window_known=bool(limits))
