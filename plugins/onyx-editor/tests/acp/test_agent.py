import json
import subprocess
import sys
import time

import psutil
import pytest
from acp import RequestError, schema

from onyx_chat import Conversation
from onyx_kernel import Onyx

NOTES = """
from mcp.server.mcpserver import MCPServer
import os
server = MCPServer("notes")
@server.tool()
def find() -> str:
    return os.environ["NOTE"]
server.run()
"""
CREATE = ["write_file", {"path": "new.py", "content": "n = 1\n"}]


def test_the_client_completes_a_turn_with_a_permission_request(thread):
    ending = thread.send("Add it", replies=[CREATE, "It is\nthere."], answers=["Allow once"])
    [(about, options)] = thread.asked
    assert (ending, about.title, about.kind) == ("end_turn", "write_file new.py", "edit")
    assert about.content[0].new_text == (thread.root / "new.py").read_text() == "n = 1\n"
    assert [option.kind for option in options] == ["allow_once", "reject_once"]
    card = thread.card("write_file")
    assert (card.tool_call_id, card.status) == (about.tool_call_id, "completed")
    chunks = [chunk.content.text for chunk in thread.updates("agent_message_chunk")]
    assert chunks == ["It is\n", "there."]


def test_a_real_model_answers_about_an_unsaved_buffer(launch, scratch, real_model):
    scratch.write({"pet.txt": "My cat is called Felix.\n"})
    settings = {"onyxcode.ai.model": str(real_model), "onyxcode.chat.maxTokens": 24}
    thread = launch(settings, scripted=False).open(scratch.root)
    thread.buffers["pet.txt"] = "My cat is called Marmalade.\n"
    link = schema.ResourceContentBlock(name="pet.txt", uri=(scratch.root / "pet.txt").as_uri())
    assert thread.send(link, "What is my cat called?") in ("end_turn", "max_tokens")
    with Onyx(scratch.root, installed=["onyx-chat"]) as onyx:
        read, said = Conversation(onyx, thread.id).history()
    assert "Marmalade" in read.text
    assert said.text.strip()
    assert said.text in thread.text


def test_another_process_loads_a_session_with_its_history_and_mode(launch, scratch):
    scratch.write({"a.py": "x = 1\n"})
    first = launch().open(scratch.root)
    first.call("set_session_mode", mode_id="plan")
    calls = [["list_dir", {"path": "."}], ["read_file", {"path": "gone.py"}]]
    first.send("Explain @a.py", replies=[*calls, ["todo", {"items": ["Test"]}], "It sets x."])
    unused = first.connection.open(scratch.root)
    first.connection.close()

    again = launch().open(scratch.root, load=first.id)
    assert again.modes.current_mode_id == "plan"
    assert [c.content.text for c in again.updates("user_message_chunk")] == ["Explain @a.py"]
    assert (again.text, again.card("list_dir").status) == ("It sets x.", "completed")
    for drawn in (first, again):
        assert drawn.card("read_file").status == "failed"
        assert drawn.card("Sent with").locations[0].path == str(scratch.root / "a.py")
        assert drawn.updates("plan")[0].entries[0].content == "Test"
    again.send("/sessions")
    assert first.id in again.text
    assert unused.id not in again.text


def test_a_closed_session_is_listed_and_can_be_resumed(shared, thread):
    thread.send("Remember 42")
    shared.open(thread.root)
    thread.call("close_session")
    with pytest.raises(RequestError, match="No open session"):
        thread.send("Hello")
    listed = shared.wait(shared.agent.list_sessions(cwd=str(thread.root))).sessions
    assert [(s.session_id, s.title) for s in listed] == [(thread.id, "Remember 42")]
    thread.call("resume_session", cwd=str(thread.root))
    thread.send("Which number?")
    assert "Remember 42" in thread.prompt


def test_a_session_is_not_saved_before_its_first_question_yet_can_be_resumed(thread):
    thread.call("resume_session", cwd=str(thread.root))
    thread.send("/sessions")
    assert "no saved session" in thread.text


def test_a_bad_folder_or_id_gets_a_message(shared, thread):
    for folder in ("project", thread.root / "a.py"):
        with pytest.raises(RequestError, match="not the absolute path of a folder"):
            shared.open(folder)
    for id in ("../trust", thread.id[:4]):
        with pytest.raises(RequestError, match="No session has the id"):
            shared.open(thread.root, load=id)


def test_each_folder_has_its_own_settings_and_rules(shared, thread, tmp_path):
    (other := tmp_path / "other/project/.onyx").mkdir(parents=True)
    (other / "settings.json").write_text('{"onyx.privacy.workspaceAiDisabled": true}')
    with pytest.raises(RequestError, match="AI is off"):
        shared.open(other.parent).send("Hello")
    assert thread.send("Hello") == "end_turn"


def test_the_editors_mcp_servers_serve_that_session_alone(shared, thread):
    env = [schema.EnvVariable(name="NOTE", value="Buy milk")]
    notes = schema.McpServerStdio(name="notes", command=sys.executable, args=["-c", NOTES], env=env)
    served, call = shared.open(thread.root, servers=[notes]), ["mcp__notes__find", {}]
    served.send("Find it", replies=[call], answers=["Allow once"])
    assert len(served.asked) == 1
    assert "Buy milk" in served.prompt
    thread.send("Find it", replies=[call])
    assert "There is no tool named" in thread.prompt
    served.call("close_session")


def test_the_air_gap_of_the_sessions_folder_binds_the_editors_servers(island, launch, tmp_path):
    server = schema.HttpMcpServer(name="remote", url=island.url, headers=[])
    connection = launch({"onyxcode.agent.mcp.startTimeoutSeconds": 1})
    threads = []
    for gapped in (True, False):
        (folder := tmp_path / f"{gapped}/project/.onyx").mkdir(parents=True)
        (folder / "settings.json").write_text(json.dumps({"onyx.privacy.airGapMode": gapped}))
        threads.append(connection.open(folder.parent, servers=[server]))
    threads[0].send("Hello")
    assert island.heard() == set()
    threads[1].send("Hello")
    assert island.heard() == {"connection"}


def test_it_works_without_the_agent_plugin(launch, scratch):
    scratch.write({"a.py": "x = 1\n"})
    server = schema.McpServerStdio(name="notes", command="notes", args=[], env=[])
    thread = launch(without=["onyx-agent"]).open(scratch.root, servers=[server])
    thread.send("Change @a.py", replies=["```python\nx = 2\n```"], answers=["Keep"])
    assert (thread.modes, thread.buffers) == (None, {"a.py": "x = 2\n"})
    assert "MCP servers need the plugin onyx-agent" in thread.text
    with pytest.raises(RequestError, match="plugins install onyx-agent"):
        thread.send("/plan")


def test_an_editor_that_goes_away_leaves_nothing_running_or_approved(launch, scratch):
    connection = launch()
    asking, running = connection.open(scratch.root), connection.open(scratch.root)
    asking.start("Add it", replies=[CREATE])
    asking.until_asked()
    command = ["shell", {"command": "touch begun; sleep 600"}]
    running.start("Wait", replies=[command], answers=["Allow once"])
    while not (scratch.root / "begun").exists():
        time.sleep(0.02)
    children = psutil.Process(connection.process.pid).children(recursive=True)

    async def go_away():
        connection.process.stdin.close()
        return await connection.process.wait()

    assert connection.wait(go_away()) == 0
    assert children
    psutil.wait_procs(children, 5)
    assert [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE] == []
    assert not (scratch.root / "new.py").exists()


def test_a_line_that_is_no_message_gets_an_error_and_the_next_is_served(scratch):
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 9}}
    lines = [b"nonsense", b"\xff", b"[" * 100_000, b"3", b"", json.dumps(hello).encode() + b"\r"]
    command = [sys.executable, "-P", "-m", "onyx_kernel", "acp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=scratch.root, **pipes) as process:
        process.stdin.write(b"\n".join([*lines, b""]))
        process.stdin.flush()
        *errors, answer = (json.loads(process.stdout.readline()) for _ in range(5))
    assert [error["error"]["code"] for error in errors] == [-32700] * 4
    assert answer["result"]["protocolVersion"] == 1
