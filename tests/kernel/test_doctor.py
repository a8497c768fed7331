import json
from types import SimpleNamespace

import keyring
import pytest

from onyx_kernel import Check, Launch, OnyxError


@pytest.fixture(autouse=True)
def found_keyring(monkeypatch):
    found = SimpleNamespace(name="A keyring", priority=5)
    monkeypatch.setattr(keyring, "get_keyring", lambda: found)
    return found


@pytest.fixture
def doctor(scratch):
    """The exit code, and the checks that are not ok."""

    def run(*plugins):
        result = scratch.run("doctor", "--json", plugins=plugins)
        troubles = [check for check in json.loads(result.stdout) if check["state"] != "ok"]
        assert all(check["fix"] for check in troubles)
        return result.exit_code, {(c["name"], c["state"]): c["text"] for c in troubles}

    return run


def test_a_sound_installation_passes(doctor):
    assert doctor() == (0, {})


def test_a_warning_does_not_fail(doctor, configure, found_keyring):
    configure("user", {"onyxcode.ai.backend": 3, "onyx.privacy.workspaceAiDisabled": True})
    found_keyring.priority = 0
    code, troubles = doctor()
    assert (code, [name for name, _ in troubles]) == (0, ["settings", "workspace", "keyring"])


def test_a_failure_is_shown_with_its_fix(scratch, plugin):
    checks = plugin(run_checks=lambda: [Check("tea", "failed", "It is cold.", "Boil it.")])
    result = scratch.run("doctor", plugins=[checks])
    assert result.exit_code == 1
    assert result.stdout.endswith("FAILED   tea: It is cold.\n         Fix: Boil it.\n")


@pytest.mark.parametrize("layer", ["user", "project"])
def test_it_runs_when_a_settings_file_is_unreadable(doctor, configure, layer):
    path = configure(layer, b"{")
    code, troubles = doctor()
    assert code == 1
    assert str(path) in troubles["settings", "failed"]


def test_it_runs_while_the_doors_are_closed_and_opens_none(doctor, plugin, configure, tmp_path):
    configure("user", {"onyx.privacy.airGapMode": True})
    touch = Launch(["touch", str(tmp_path / "ran")], "test")
    code, troubles = doctor(
        plugin(on_promt=lambda: None), plugin(run_checks=lambda onyx: onyx.spawn(touch))
    )
    assert code == 1
    assert "no hook named on_promt" in troubles["plugins", "failed"]
    assert "needs onyx-airgap" in troubles["settings", "failed"]
    assert troubles["plugin2", "warning"].startswith("Not checked.")
    assert not (tmp_path / "ran").exists()


def test_a_check_that_breaks_fails_alone(doctor, plugin, raising):
    hooks = [raising(KeyError()), raising(OnyxError("No.")), lambda: ["ok"]]
    hooks.append(lambda: [Check("vague", "failed", "It gives no fix.")])
    code, troubles = doctor(*(plugin(run_checks=hook) for hook in hooks))
    assert (code, list(troubles)) == (1, [(f"plugin{n}", "failed") for n in (1, 2, 3, 4)])


def test_bad_hiding_rules_fail(scratch, doctor):
    scratch.write({".onyxnoai": "private\\notes"})
    assert ".onyxnoai" in doctor()[1]["workspace", "failed"]
