"""What Onyx 0.1 stored still opens, and means what it meant."""

import hashlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import gguf
import keyring
import pytest
from keyring.backends import fail

from onyx_chat import Conversation
from onyx_kernel.testing import Scratch
from onyx_kernel.vault import Vault

SAMPLES = Path(__file__).parent / "samples" / "1"
LICENCE = json.loads((SAMPLES / "onyx/license.json").read_bytes())["license"]
TIMERS = json.loads((SAMPLES / "onyx/license-timers.json").read_bytes())["last"]
PLUGINS = [f"onyx-{name}" for name in ("agent", "airgap", "chat", "license", "rag", "sandbox")]


class User(Scratch):
    def ok(self, *arguments):
        result = self.run(*map(str, arguments))
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.ok(*arguments, "--json"))


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The samples, moved from /home/user to here, on the machine and the day of their making."""
    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())
    monkeypatch.setattr("onyx_license._client.wallet.this_machine", lambda _: LICENCE["machine"])
    monkeypatch.setattr(time, "time", lambda: TIMERS["recovery"] + 1)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    with User(tmp_path, PLUGINS) as user:
        here = user.root.parent
        shutil.copytree(SAMPLES, here, dirs_exist_ok=True)
        (here / "onyx").rename(user.home)
        for file in user.home.rglob("*.json"):
            file.write_bytes(file.read_bytes().replace(b"/home/user", os.fsencode(here)))
        # How folders are named is part of the format, so it is spelt out and not imported.
        digest = hashlib.sha256(os.fsencode(user.root)).hexdigest()
        for pattern, name in (("*/changes/*", digest[:8]), ("*", f"project-{digest[:16]}")):
            [folder] = (user.home / "projects").glob(pattern)
            folder.rename(folder.with_name(name))
        code = "def total(prices):\r\n    return sum(prices)\r\n"
        user.write({"café.py": code, "latin.py": b"# caf\xe9\nn = 2\n"})
        yield user


def session_about(onyx, words):
    [saved] = [session for session in Conversation.saved(onyx) if words in session.title]
    return Conversation(onyx, saved.id)


def test_a_session_goes_on_from_its_summary(user):
    session_about(user.open(), "Remember").ask("Next")
    assert "They changed n to 2." in user.backend.last_prompt
    assert "Rounded." in user.backend.last_prompt


def test_an_export_imports(user):
    user.ok("import", "../export.json")
    user.ok("export", "read.md")
    read = (user.root / "read.md").read_text()
    assert all(text in read for text in ("Remember, and edit", "tool writeMemory", "Rounded."))


def test_a_pending_change_is_kept_and_an_old_keep_undone(user):
    user.ok("changes", "undo")
    user.ok("changes", "keep")
    assert (user.root / "latin.py").read_bytes() == b"# caf\xe9\nn = 1\n"
    assert (user.root / "café.py").read_bytes().endswith(b"return round(sum(prices))\r\n")


def test_memory_is_recalled(user):
    user.ok("ask", "--mode", "ask", "Hello")
    assert "style.md (project): Indent with four spaces." in user.backend.last_prompt


def test_settings_trust_and_permissions_hold(user):
    assert user.ok("config", "get", "onyxcode.chat.maxTokens") == "321\n"
    assert user.open().workspace.trust.granted
    assert user.run("permissions", "check", "Shell(curl x)").stdout.startswith("deny")


def test_a_session_is_still_in_its_mode_and_its_worktree_applies(user, program):
    def git(*arguments):
        author = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
        subprocess.run([program("git"), *author, *arguments], cwd=user.root, check=True)

    [id] = [record.stem for record in user.home.rglob("worktrees/*.json")]
    git("init", "-q", "-b", "main")
    git("commit", "-qm", "Start", "--allow-empty")
    git("update-ref", f"refs/onyx-agents/{id}", "HEAD")
    git("worktree", "add", "-q", "-b", f"onyx-agents/{id}/work", f".onyx-agents/{id}")
    user.write({f".onyx-agents/{id}/new.txt": "Done.\n"})
    assert session_about(user.open(), "Work apart").mode == "edit"
    user.ok("worktree", "apply")
    assert (user.root / "new.txt").read_text() == "Done.\n"


def test_an_mcp_server_is_still_stopped_with_its_tools_known(user):
    shutil.copy(SAMPLES / "onyx/mcp.json", user.home)  # At another path it is another server.
    [server] = user.json("mcp", "list")
    assert (server["name"], server["state"]) == ("tiny", "stopped")
    assert "echo" in server["tools"]


def test_a_servers_key_is_found(user):
    user.installed = ["onyx-external"]
    assert "Deleted the key" in user.ok("external", "key", "--forget")


def test_the_log_verifies_and_grows(user):
    assert "writeMemory" in user.ok("log", "show")
    user.ok("ask", "Hello")
    assert "intact" in user.ok("log", "verify")


def test_the_licence_its_token_and_its_timers_hold(user):
    assert user.ok("ask", "--mode", "plan", "Hello") == "OK\n"
    assert Vault(user.open()).get("the licence token").startswith("eyJ")
    assert "Try again in 59 s" in user.run("license", "recover", "buyer@example.com").stderr
    (user.home / "license.json").unlink()
    assert user.json("license", "status")["tier"] == "pro"


def test_an_offline_licence_activates(user):
    user.ok("license", "activate-file", "../pro.onyxlicense")
    assert user.json("license", "status")["source"] == "offline"


def test_an_issuers_database_knows_its_customers_and_their_devices(user):
    user.ok("license", "issuer", "init", "new", "--url", "https://shop.example")
    shutil.copy(SAMPLES / "shop/licenses.db", user.root / "new")
    customer = ["new", "--email", "buyer@example.com"]
    assert user.ok("license", "issuer", "release", *customer) == "Slots freed: 1\n"
    assert user.ok("license", "issuer", "revoke", *customer) == "Licences revoked: 1\n"


def test_the_models_are_known_for_what_they_were(user):
    user.installed = ["onyx-models", "onyx-rag"]
    downloaded = user.home / "models/smollm2-135m-instruct-q8_0.gguf"
    for path in (downloaded, user.root.parent / "mine.gguf", user.root.parent / "other.gguf"):
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_chat_template("{{ messages }}")
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        user.write({f"../home/models/embeddings/all-minilm-l6-v2/{name}": ""})
    sources = {model["name"]: model["source"] for model in user.json("models", "list")}
    assert sources == {"smollm2-135m-instruct": "downloaded", "mine": "added", "other": "added"}
    assert user.json("compare") == ["other", "mine"]
    chosen = {"name": "all-minilm-l6-v2", "active": True, "installed": True}
    assert any(chosen.items() <= row.items() for row in user.json("embeddings", "list"))
