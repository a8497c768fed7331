"""`onyx doctor` with the real plugins."""

import json
import subprocess

import pytest

from onyx_kernel import Connection, Verdict, hookimpl


class Offline:
    def __init__(self):
        self.asked = []

    @hookimpl
    def on_egress(self, egress):
        if isinstance(egress, Connection):
            self.asked.append(egress)
            return Verdict("deny")
        return None


@pytest.fixture
def doctor(scratch, monkeypatch):
    """The state of each check, and its words."""
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")

    def run(plugins, *settings):
        scratch.installed, offline = plugins.split(), Offline()
        options = [word for setting in settings for word in ("-s", setting)]
        result = scratch.run(*options, "doctor", "--json", plugins=[offline])
        assert offline.asked == []
        return {
            c["name"]: f"{c['state']}: {c['text']} {c['fix']}" for c in json.loads(result.stdout)
        }

    return run


def test_a_fresh_installation_passes_and_contacts_nobody(scratch, doctor, program):
    program("bwrap")
    subprocess.run([program("git"), "init", "-q", scratch.root], check=True)
    plugins = "agent airgap chat external license models rag sandbox"
    found = doctor(plugins, "onyxcode.ai.external.url=http://localhost:1")
    assert not [line for line in found.values() if line.startswith("failed")]
    assert all(found[name].startswith("ok") for name in ("git", "sandbox", "server"))
    assert "`onyx index`" in found["embeddings"]


def test_a_server_plugin_with_no_address_is_not_taken_for_a_model(scratch, doctor):
    scratch.backend = None
    advice = doctor("chat external")["backend"]
    assert advice.startswith("warning")
    assert "onyxcode.ai.external.url" in advice
    found = doctor("chat external", "onyxcode.ai.external.url=http://localhost:1")
    assert found["backend"].startswith("ok: external")


def test_git_that_is_missing_or_cannot_read_the_repository_fails(scratch, doctor, monkeypatch):
    assert doctor("chat")["git"].startswith("warning")
    scratch.write({".git": "gitdir: nowhere"})
    assert doctor("chat")["git"].startswith("failed: git failed")
    monkeypatch.setenv("PATH", "")
    assert doctor("chat")["git"] == "failed: It is not on PATH. Install git 2.38 or later."


def test_a_missing_sandbox_fails_with_what_to_install(doctor, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    assert "apt install bubblewrap" in doctor("sandbox")["sandbox"]
    assert doctor("airgap", "onyx.privacy.airGapMode=true")["air gap"].startswith("failed")


def test_the_users_broken_files_are_named(scratch, doctor):
    scratch.write({".onyx/permissions.json": "{", "../home/mcp.json": "{"})
    found = doctor("agent chat license", "onyx.license.issuerFile=issuer.json")
    assert found["permissions"].startswith("failed: Could not read .onyx/permissions.json")
    assert "mcp.json" in found["mcp"]
    assert "issuer.json" in found["onyx-license"]


def test_the_real_engine_and_model_pass_and_other_models_are_judged(scratch, doctor, real_model):
    scratch.write({"notes.gguf": "not a model"})
    found = doctor(
        "models",
        f"onyxcode.ai.model={real_model}",
        "onyxcode.ai.completionModel=notes.gguf",
        "onyxcode.ai.nextEditModel=smollm2-360m-instruct",
    )
    assert found["engine"].startswith("ok: llama-cpp-python 0.")
    assert found["chat model"].startswith("ok")
    assert found["completion model"].startswith("failed")
    assert "`onyx models pull smollm2-360m-instruct`" in found["nextEdit model"]


def test_an_engine_with_an_unknown_library_fails(doctor, tmp_path, monkeypatch):
    (tmp_path / "libllama.so").touch()
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(tmp_path))
    assert "has no SHA-256" in doctor("models")["engine"]
