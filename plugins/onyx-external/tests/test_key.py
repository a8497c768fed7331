import pytest

from onyx_kernel import OnyxError

URL, CHAT = "onyxcode.ai.external.url", "/v1/chat/completions"


def keys(server):
    return {request.key for request in server.requests}


def test_the_environments_key_goes_to_the_server_that_the_user_chose(
    scratch, server, ask, monkeypatch
):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", "sesame")
    scratch.run("config", "set", URL, server.url)
    ask(scratch.open())
    assert keys(server) == {"Bearer sesame"}


def test_the_environments_key_is_withheld_from_a_projects_server(scratch, server, ask, monkeypatch):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", "sesame")
    scratch.run("config", "set", "--workspace", URL, server.url)
    scratch.run("trust")
    server.routes[CHAT] = 401, "", {}
    with pytest.raises(OnyxError, match=r"was not sent, because .*settings\.json chose"):
        ask(scratch.open())
    assert keys(server) == {None}


def test_a_stored_key_goes_only_to_its_own_origin(scratch, new_server, connect, ask):
    own, other = new_server(), new_server()
    scratch.run("-s", f"{URL}={own.url}/v1", "external", "key", stdin="sesame")
    ask(connect(own.url))
    ask(connect(other.url))
    assert (keys(own), keys(other)) == ({"Bearer sesame"}, {None})


def test_a_key_does_not_follow_a_redirect_to_another_origin(new_server, connect, ask, monkeypatch):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", "sesame")
    first, second = new_server(), new_server()
    first.routes[CHAT] = 307, "", {"Location": second.url + CHAT}
    assert ask(connect(first.url)).text == "Hello"
    assert (keys(first), keys(second)) == ({"Bearer sesame"}, {None})


@pytest.mark.parametrize("key", ["sesame", "sesame\nopen", "sesame\u2026"])
@pytest.mark.parametrize("padding", [0, 396])
def test_no_error_shows_the_key(server, connect, ask, monkeypatch, key, padding):
    monkeypatch.setenv("ONYX_EXTERNAL_API_KEY", key)
    server.routes[CHAT] = 401, {"error": {"message": "x" * padding + key}}, {}
    with pytest.raises(OnyxError, match="ONYX_EXTERNAL_API_KEY") as caught:
        ask(connect(server.url))
    assert "sesa" not in str(caught.value)
