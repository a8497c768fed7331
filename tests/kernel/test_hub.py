"""Downloads from a hub that is busy, flaky or refusing."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from onyx_kernel import Cancelled, OnyxError
from onyx_kernel.hub import FileMissing, Hub, HubRefused

CONTENT = bytes(range(256)) * 40
COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    """`server.fault(handler)` may give a status and headers in place of the usual answer."""

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Authorization"]))
        if fault := hub.fault(self):
            return self.answer(*fault)
        if self.path != "/storage":
            tag = hashlib.sha256(CONTENT).hexdigest()
            linked = {"Location": hub.storage, "X-Linked-Etag": tag, "X-Repo-Commit": COMMIT}
            return self.answer(302, linked)
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] else 0
        self.answer(206 if start else 200, {"Content-Length": len(CONTENT) - start})
        return self.command == "GET" and self.wfile.write(CONTENT[start:][: hub.most_bytes])

    do_HEAD = do_GET

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setattr("onyx_kernel.hub._PAUSES", (0.001, 0.001, 0.001))
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    for name in ("HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.most_bytes, server.fault = [], None, lambda handler: None
        server.storage = f"http://localhost:{server.server_port}/storage"
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(scratch, hub):
    onyx = scratch.open()

    def download(*names, turn=None):
        with onyx.http() as client:
            repository = Hub(client, "a/b", turn or onyx.new_turn())
            for name in names or ["m.gguf"]:
                repository.download(name, scratch.home)
        return (scratch.home / name).read_bytes()

    download.onyx = onyx
    return download


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_busy_hub_is_waited_for(hub, download, method):
    faults = [(503, {}), (429, {"Retry-After": "0"}), (429, {"RateLimit": '"api";r=0;t=0'})]
    hub.fault = lambda handler: handler.command == method and faults and faults.pop()
    assert (download(), faults) == (CONTENT, [])


def test_a_download_outlives_any_number_of_drops_while_it_gets_further(hub, download):
    hub.most_bytes = 1000
    assert download() == CONTENT


def test_a_download_that_gets_no_further_ends(hub, download):
    hub.most_bytes = 0
    with pytest.raises(OnyxError, match="again to resume"):
        download()


@pytest.mark.parametrize(
    ("status", "headers", "kind", "cause"),
    [
        (503, {}, OnyxError, "it is down .HTTP 503"),
        (429, {"Retry-After": "7200"}, OnyxError, "rate limit.*120 minutes"),
        (404, {"X-Error-Code": "EntryNotFound"}, FileMissing, "no file m.gguf.*renamed"),
        (403, {"X-Error-Message": "Access is disabled."}, HubRefused, "403: Access is disabled"),
    ],
)
def test_a_failure_names_its_cause(hub, download, status, headers, kind, cause):
    hub.fault = lambda handler: (status, headers)
    with pytest.raises(OnyxError, match=cause) as caught:
        download()
    assert caught.type is kind


def test_blocked_storage_is_named_and_is_no_refusal_of_the_model(hub, download):
    hub.fault = lambda handler: handler.path == "/storage" and (403, {})
    with pytest.raises(OnyxError, match=r"at localhost, which answered HTTP 403.*block") as caught:
        download()
    assert caught.type is OnyxError


def test_an_expired_token_is_named_and_a_public_file_still_comes(scratch, hub, download, tmp_path):
    (tmp_path / "token").write_text("made-up\n")
    expired = 401, {"X-Error-Message": "The token is expired"}
    hub.fault = lambda handler: expired
    with pytest.raises(OnyxError, match=r"token in .*token .*is expired") as caught:
        download()
    assert (caught.type, hub.requests[0][2]) == (OnyxError, "Bearer made-up")
    hub.fault = lambda handler: handler.headers["Authorization"] and expired
    assert download() == CONTENT
    assert sum("continues without it" in notice for notice in scratch.host.notices) == 1


def test_all_files_come_from_one_commit(hub, download):
    download("one", "two")
    fetched = [path for method, path, _ in hub.requests if method == "GET" and "a/b" in path]
    assert fetched == [f"/a/b/resolve/{COMMIT}/{name}" for name in ("one", "two")]


def test_a_mirror_that_serves_only_branches_works(hub, download):
    hub.fault = lambda handler: COMMIT in handler.path and (404, {})
    assert download("one", "two") == CONTENT


def test_cancelling_ends_a_wait(scratch, hub, download):
    turn = download.onyx.new_turn()
    scratch.host.notify = lambda message: turn.cancellation.cancel()
    hub.fault = lambda handler: (429, {"Retry-After": "300"})
    with pytest.raises(Cancelled):
        download(turn=turn)
