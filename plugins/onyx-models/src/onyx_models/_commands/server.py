"""Asks a server for its models, and makes it the one that answers."""

import json

from onyx_kernel import MissingPlugin, ModelServers, Onyx, OnyxError
from onyx_models._settings import BACKEND, SERVER_MODEL, SERVER_URL
from onyx_models._store.roles import save

OLLAMA_ADDRESS = "http://localhost:11434"
USUAL_ADDRESSES = f"Ollama is at {OLLAMA_ADDRESS}, and LM Studio at http://localhost:1234."
_AUTOMATIC = "Whichever it has loaded"


def servers(onyx: Onyx) -> ModelServers:
    if found := onyx.find(ModelServers):
        return found
    raise MissingPlugin("That", "onyx-external")


def connect(onyx: Onyx, url: str, model: str | None, *, as_json: bool = False) -> None:
    """Nothing is saved unless the server answers."""
    root, names = servers(onyx).list_models(url)
    is_same = root == onyx.settings.get(SERVER_URL)
    if names and model and not {model, f"{model}:latest"} & set(names):
        raise OnyxError(f"{root} has no model {model}. It has {', '.join(names)}.")
    current = onyx.settings.get(SERVER_MODEL) if is_same else ""
    if names and not as_json:
        onyx.host.show("\n".join(names))
        if not model and len(names) > 1:
            options = dict.fromkeys([current or _AUTOMATIC, *names, _AUTOMATIC])
            model = onyx.host.choose("Which model should answer?", [*options])
    model = "" if model == _AUTOMATIC else model or current
    save(onyx, SERVER_URL, root)
    save(onyx, SERVER_MODEL, model)
    if onyx.settings.get(BACKEND) not in ("auto", "external"):
        save(onyx, BACKEND, "auto")
    onyx.host.notify(f"Questions now go to {root}. `onyx models use NAME` brings them back.")
    if names is None:
        onyx.host.notify("It wants a key: run `onyx external key`, then `onyx external check`.")
    if as_json:
        onyx.host.show(json.dumps({"url": root, "model": model or None, "models": names}), "json")
    elif names:
        found = onyx.model(onyx.new_turn())
        onyx.host.show(
            f"Model: {found.name}\nContext window: {found.window:,} tokens\n"
            f"Prompts leave this machine: {'yes' if found.remote else 'no'}"
        )
