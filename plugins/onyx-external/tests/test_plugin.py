import subprocess
import sys

import pytest

from onyx_kernel import OnyxError


def test_without_a_url_no_backend_is_offered(scratch, ask):
    with pytest.raises(OnyxError, match="no model to ask"):
        ask(scratch.open())


def test_start_up_and_status_contact_no_server(server, connect):
    onyx = connect(server.url + "/v1", model="tiny")
    assert "external" in onyx.commands()
    assert f"Server: {server.url} (tiny)" in [item.text for item in onyx.status()]
    assert server.requests == []


def test_loading_the_plugin_leaves_the_http_library_unloaded():
    code = "import sys, onyx_external.plugin; print('httpx2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_an_untrusted_project_cannot_name_a_server(scratch, server, ask):
    scratch.write({".onyx/settings.json": f'{{"onyxcode.ai.external.url": "{server.url}"}}'})
    with pytest.raises(OnyxError, match="no model to ask"):
        ask(scratch.open())
    assert server.requests == []
