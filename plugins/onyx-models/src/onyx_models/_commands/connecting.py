"""Asks a server for its models, and makes it the one that answers."""

import json
import re

import httpx2

from onyx_kernel import Onyx, OnyxError
from onyx_models import _neighbours
from onyx_models._neighbours import BACKEND, SERVER_MODEL, SERVER_URL

OLLAMA_ADDRESS = "http://localhost:11434"
USUAL_ADDRESSES = f"Ollama is at {OLLAMA_ADDRESS}, and LM Studio at http://localhost:1234."
_ENDPOINT = re.compile(r"(/v1(/chat/completions|/models)?|/api/chat)?/*$", re.IGNORECASE)
_AUTOMATIC = "Whichever it has loaded"


def connect(onyx: Onyx, url: str, model: str | None, *, as_json: bool = False) -> None:
    """Nothing is saved unless the server answers."""
    root = _root(url)
    names = _models_of(onyx, root)
    is_same = root == _neighbours.value(onyx, SERVER_URL)
    if names and model and not {model, f"{model}:latest"} & set(names):
        raise OnyxError(f"{root} has no model {model}. It has {', '.join(names)}.")
    current = _neighbours.value(onyx, SERVER_MODEL) if is_same else ""
    if names and not as_json:
        onyx.host.show("\n".join(names))
        if not model and len(names) > 1:
            options = dict.fromkeys([current or _AUTOMATIC, *names, _AUTOMATIC])
            model = onyx.host.choose("Which model should answer?", [*options])
    model = "" if model == _AUTOMATIC else model or current
    _neighbours.save(onyx, SERVER_URL, root)
    _neighbours.save(onyx, SERVER_MODEL, model)
    if _neighbours.value(onyx, BACKEND) not in ("auto", "external"):
        _neighbours.save(onyx, BACKEND, "auto")
    onyx.host.notify(f"Questions now go to {root}. `onyx models use NAME` brings them back.")
    if names is None:
        onyx.host.notify("It wants a key: run `onyx external key`, then `onyx external check`.")
    if as_json:
        onyx.host.show(json.dumps({"url": root, "model": model or None, "models": names}), "json")
    elif names:
        _neighbours.run(onyx, "external", "check")


def _root(url: str) -> str:
    url = url.strip()
    if re.search(r"[@?#\s]", url):
        raise OnyxError("Give the address alone. `onyx external key` stores a key.")
    return _ENDPOINT.sub("", url if "://" in url else f"http://{url}", count=1)


def _models_of(onyx: Onyx, root: str) -> list[str] | None:
    """`None` if it tells only those who have a key."""
    try:
        with onyx.http("external model") as client:
            response = client.get(f"{root}/v1/models", timeout=10)
        if response.status_code in (401, 403):
            return None
        names = [str(entry["id"]) for entry in response.raise_for_status().json()["data"] or []]
    except (httpx2.TransportError, httpx2.InvalidURL, UnicodeError) as error:
        raise OnyxError(f"Could not reach {root}: {error}. {USUAL_ADDRESSES}") from None
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, RecursionError):
        raise OnyxError(f"{root} does not list models at /v1/models. {USUAL_ADDRESSES}") from None
    if not names:
        raise OnyxError(f"The server at {root} has no models. Give it one, then connect again.")
    return names
