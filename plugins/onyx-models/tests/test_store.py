import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from onyx_kernel import OnyxError, Refused, Verdict, hookimpl
from onyx_models._store import catalog
from onyx_models._store.choosing import chosen_model

WEIGHTS = bytes(range(256)) * 400
DEFAULT = catalog.SMALL_DEFAULT


class HubHandler(BaseHTTPRequestHandler):
    """Redirects to storage as the real hub does, with the hash on the redirect."""

    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Range"]))
        if self.path != "/storage":
            status = hub.status if "Qwen" in self.path else 302
            return self.answer(status, {"Location": "/storage", "X-Linked-Etag": f'"{hub.hash}"'})
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and hub.ranges else 0
        self.answer(206 if start else 200, {"Content-Length": len(WEIGHTS) - start})
        if self.command == "GET":
            self.wfile.write(WEIGHTS[start : start + hub.most_bytes])
        return None

    do_GET = do_HEAD

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, scratch):
    scratch.installed = ["onyx-models"]
    monkeypatch.setattr("onyx_models._hardware.suits_a_large_model", lambda: False)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests, server.status, server.ranges = [], 302, True
        server.most_bytes, server.hash = len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def choose(scratch, *plugins, **settings):
    onyx = scratch.open(*plugins, settings={f"onyxcode.ai.{k}": v for k, v in settings.items()})
    return chosen_model(onyx, onyx.new_turn())


def manifest(scratch):
    return json.loads((scratch.home / "models/models.json").read_text())


def test_first_use_downloads_the_default_and_records_its_hash(scratch, hub):
    assert choose(scratch).read_bytes() == WEIGHTS
    assert manifest(scratch)["default"] == DEFAULT.name
    assert manifest(scratch)["sha256"] == {DEFAULT.file: hub.hash}


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_falls_back_to_the_starter_and_is_remembered(scratch, hub, monkeypatch, status):
    hub.status = status
    monkeypatch.setattr(catalog, "STARTER", catalog.CatalogModel("tiny", "a/tiny", "tiny.gguf"))
    monkeypatch.setattr(catalog, "CATALOG", (DEFAULT, catalog.STARTER))
    assert choose(scratch).name == "tiny.gguf"
    assert f"refused {DEFAULT.repository} (HTTP {status})" in scratch.host.notices[0]
    hub.requests.clear()
    assert choose(scratch).name == "tiny.gguf"
    assert hub.requests == []


def test_a_model_that_the_user_named_is_never_swapped_for_another(scratch, hub):
    hub.status = 403
    with pytest.raises(OnyxError, match="refused"):
        choose(scratch, model=DEFAULT.name.upper())


def test_an_outage_is_not_taken_for_a_refusal(scratch, hub):
    hub.status = 503
    with pytest.raises(OnyxError, match="503"):
        choose(scratch)
    hub.status = 302
    assert choose(scratch).name == DEFAULT.file


@pytest.mark.parametrize("server_has_ranges", [True, False])
def test_an_interrupted_download_is_no_model_and_resumes(scratch, hub, server_has_ranges):
    hub.most_bytes = 1000
    with pytest.raises(OnyxError, match="again to resume"):
        choose(scratch)
    assert not list((scratch.home / "models").glob("*.gguf"))
    hub.most_bytes, hub.ranges = len(WEIGHTS), server_has_ranges
    assert choose(scratch).read_bytes() == WEIGHTS
    assert hub.requests[-1] == ("GET", "/storage", "bytes=3000-")


def test_a_download_that_does_not_match_its_hash_is_discarded(scratch, hub):
    hub.hash = "0" * 64
    with pytest.raises(OnyxError, match="does not match its hash"):
        choose(scratch)
    assert not list((scratch.home / "models").rglob("*.gguf*"))


def test_two_at_once_download_it_once(scratch, hub):
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(lambda _: choose(scratch), range(2)))
    assert [path.read_bytes() for path in paths] == [WEIGHTS]
    assert hub.requests.count(("GET", "/storage", None)) == 1


def test_a_download_goes_through_the_egress_door(scratch, hub):
    class Offline:
        @hookimpl
        def on_egress(self):
            return Verdict("deny", "offline")

    with pytest.raises(Refused, match="offline"):
        choose(scratch, Offline())
    assert hub.requests == []


def test_a_copied_models_folder_needs_no_hub(scratch, hub, tmp_path):
    carried = shutil.copytree(choose(scratch).parent, tmp_path / "usb stick")
    hub.requests.clear()
    assert choose(scratch, modelsPath=str(carried)) == carried / DEFAULT.file
    assert hub.requests == []


def test_each_download_is_reported_whether_it_finishes_or_fails(scratch, hub):
    events = []

    class Log:
        @hookimpl
        def on_event(self, event):
            events.append((event.kind, event.model, event.outcome, event.net))

    hub.status = 503
    with pytest.raises(OnyxError):
        choose(scratch, Log())
    hub.status = 302
    choose(scratch, Log())
    choose(scratch, Log())
    assert events == [("download", DEFAULT.name, outcome, True) for outcome in ("failed", "ok")]
