import pytest

from onyx_kernel import Connection, Refused

GAP, ALLOWED = "onyx.privacy.airGapMode", "onyx.privacy.airGapAllowedHosts"
LAYERS = ("door", "audit hook", "sandbox")
ELSEWHERE = Connection("box.example", 80, "test")


@pytest.fixture(autouse=True)
def _installed(scratch):
    scratch.installed = ["onyx-airgap"]


def test_switching_takes_effect_in_an_onyx_that_is_running(scratch):
    running = scratch.open()
    assert "no sandbox" in scratch.run("airgap", "on").stdout
    assert "AIR-GAPPED" in [item.text for item in running.status()]
    assert "settings.json" in scratch.run("airgap", "status").stdout
    with pytest.raises(Refused):
        running.check_connection(ELSEWHERE)
    assert scratch.run("airgap", "off").exit_code == 0
    running.check_connection(ELSEWHERE)
    assert "AIR-GAPPED" not in scratch.run("status").stdout


def test_off_names_the_file_that_keeps_it_on(scratch):
    scratch.write({".vscode/settings.json": f'\ufeff{{\r\n"{GAP.upper()}": true,\r\n}}'})
    result = scratch.run("airgap", "off")
    assert result.exit_code == 1
    assert "still on" in result.stderr
    assert ".vscode/settings.json" in result.stderr


def test_even_a_trusted_project_cannot_loosen_it(scratch):
    scratch.write({".onyx/settings.json": f'{{"{GAP}": false, "{ALLOWED}": ["box.example"]}}'})
    scratch.run("trust")
    scratch.run("airgap", "on")
    with pytest.raises(Refused):
        scratch.open().check_connection(ELSEWHERE)


@pytest.mark.parametrize("broken", [(), *((layer,) for layer in LAYERS), LAYERS])
def test_verify_fails_on_exactly_the_layers_that_are_off_and_sends_nothing(
    scratch, layers, island, program, monkeypatch, broken
):
    program("bwrap")
    monkeypatch.setenv("http_proxy", island.url)
    gap = layers(*(layer for layer in LAYERS if layer not in broken))
    result = scratch.run("-s", f"{GAP}=true", "airgap", "verify", plugins=[gap])
    for layer in LAYERS:
        assert (f"FAILED  The {layer}" in result.stdout) == (layer in broken)
        assert (f"ok      The {layer}" in result.stdout) == (layer not in broken)
    assert result.exit_code == bool(broken)
    assert "cannot prove" in result.stdout
    assert not island.heard()


def test_verify_begins_by_saying_that_the_gap_is_off(scratch, island):
    result = scratch.run("airgap", "verify")
    assert (result.exit_code, result.stdout.startswith("The air gap is off.")) == (1, True)


def test_verify_says_what_to_install(scratch, island):
    result = scratch.run("-s", f"{GAP}=true", "airgap", "verify")
    assert result.exit_code == 1
    assert "plugins install onyx-sandbox" in result.stdout
