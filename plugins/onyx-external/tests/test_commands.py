import stat

URL = "onyxcode.ai.external.url"


def test_check_describes_the_server_without_asking_its_model(scratch, server):
    result = scratch.run("-s", f"{URL}={server.url}", "external", "check")
    assert result.stdout.splitlines() == [
        f"Server: OpenAI-compatible server at {server.url}",
        "Model: tiny",
        "Context window: 8,192 tokens (assumed)",
        "Prompts leave this machine: no",
    ]
    assert server.sent() == []


def test_a_piped_key_is_stored_privately_and_can_be_forgotten(scratch, server):
    command = "-s", f"{URL}={server.url}", "external", "key"
    stored, file = scratch.run(*command, stdin="sesame\r\n"), scratch.home / "external-keys.json"
    assert stored.exit_code == 0
    assert "sesame" not in stored.output
    assert '"sesame"' in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "Deleted" in scratch.run(*command, "--forget").stdout
    assert "sesame" not in file.read_text()


def test_a_key_is_refused_when_empty_or_given_as_an_argument(scratch, server):
    command = "-s", f"{URL}={server.url}", "external", "key"
    assert scratch.run(*command, stdin="\n").exit_code == 1
    result = scratch.run(*command, "sesame")
    assert result.exit_code == 2
    assert "sesame" not in result.output
    assert not (scratch.home / "external-keys.json").exists()


def test_a_key_needs_a_server_to_belong_to(scratch):
    result = scratch.run("external", "key", stdin="sesame")
    assert (result.exit_code, URL in result.stderr) == (1, True)


def test_a_url_with_a_password_is_never_saved(scratch):
    result = scratch.run("config", "set", URL, "http://me:sesame@localhost:1")
    assert result.exit_code == 1
    assert "onyx external key" in result.stderr
    assert not (scratch.home / "settings.json").exists()
