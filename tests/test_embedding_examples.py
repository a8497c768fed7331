"""The examples that embed Onyx, on a real model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from onyx_chat import Conversation
from onyx_kernel import Onyx

EXAMPLES = Path(__file__).parent.parent / "examples"
ASK_TWICE = """
vim.g.python3_host_prog = arg[1]
vim.opt.runtimepath:append(arg[2])
vim.cmd("runtime plugin/rplugin.vim | UpdateRemotePlugins")
vim.cmd.source(vim.env.NVIM_RPLUGIN_MANIFEST)

local function ask(file)
  local answered = false
  vim.api.nvim_create_autocmd("User", {
    pattern = "OnyxAnswered",
    callback = function() answered = true end,
  })
  vim.cmd.edit({ file, bang = true })
  vim.api.nvim_buf_set_lines(0, 0, -1, true, { "My cat is called Marmalade." })
  vim.cmd("OnyxAsk What is my cat called?")
  assert(vim.wait(240000, function() return answered end))
  return table.concat(vim.api.nvim_buf_get_lines(vim.fn.bufnr("$"), 0, -1, true), "\\n")
end

vim.fn.writefile({ vim.json.encode({ ask("pet.txt"), ask(".env") }) }, arg[3])
"""


@pytest.fixture
def project(scratch, real_model):
    settings = {
        "onyxcode.ai.model": str(real_model),
        "onyxcode.chat.maxTokens": 24,
        "onyx.plugins.disabled": ["onyx-rag"],
    }
    scratch.home.mkdir(exist_ok=True)
    (scratch.home / "settings.json").write_text(json.dumps(settings))
    scratch.write({"pet.txt": "My cat is called Felix.\n", ".env": "A=1\n"})
    return scratch.root


def last_turn(project):
    """What the model read, and what it said: so small a model may say anything."""
    with Onyx(project, installed=["onyx-chat"]) as onyx:
        question, reply = Conversation.latest(onyx).history()
    assert reply.text.strip()
    return question.text, reply.text.strip()


def test_the_script_answers_and_then_reports_a_refusal(project):
    questions = ["@pet.txt What is my cat called?", "Explain @.env"]
    command = [sys.executable, EXAMPLES / "embed.py", project, *questions]
    ran = subprocess.run(command, capture_output=True, text=True)
    read, said = last_turn(project)
    assert "Felix" in read
    assert said in ran.stdout
    assert ran.returncode == 1
    assert ".env is hidden" in ran.stderr
    assert "Traceback" not in ran.stderr


def test_neovims_python_host_answers_about_the_unsaved_buffer(project, program, tmp_path):
    (script := tmp_path / "ask.lua").write_text(ASK_TWICE)
    answers = tmp_path / "answers.json"
    places = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "STATE")}
    env = {**os.environ, **places, "NVIM_RPLUGIN_MANIFEST": str(tmp_path / "rplugin.vim")}
    nvim = [program("nvim"), "-u", "NONE", "--headless", "-n", "-l", script]
    arguments = [sys.executable, EXAMPLES / "nvim-host", answers]
    subprocess.run([*nvim, *arguments], cwd=project, env=env, check=True, stdin=subprocess.DEVNULL)
    about_the_buffer, about_a_secret = json.loads(answers.read_text())
    read, said = last_turn(project)
    assert "Marmalade" in read
    assert said in about_the_buffer
    assert ".env is hidden" in about_a_secret
