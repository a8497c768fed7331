"""Real, headless Neovim, driven by its keys."""

from contextlib import ExitStack, suppress
from pathlib import Path

import pynvim
import pytest

from onyx_chat import PendingChanges

PLUGIN = Path(__file__).parents[4] / "editors" / "nvim"
SCRIPTED = """
from onyx_kernel.testing import ScriptedBackend
register_backends = ScriptedBackend(*{replies!r}).register_backends
"""
ENDLESS = """
import time
from onyx_kernel.testing import ScriptedBackend

class Endless(ScriptedBackend):
    def stream(self, request):
        yield "Once upon "
        while not request.prompt.turn.cancellation.cancelled:
            time.sleep(0.01)

register_backends = Endless().register_backends
"""
ECHOING = """
from onyx_kernel import ToolCall
from onyx_kernel.testing import ScriptedBackend

class Echoing(ScriptedBackend):
    def stream(self, request):
        self.replies = self.replies or [request.question.text.replace("`", "")]
        return super().stream(request)

register_backends = (backend := Echoing()).register_backends
"""
STEPS = """
backend.replies = [
    ["<think>Hmm.</think>", ToolCall("todo", {"items": ["[>] Edit"]})],
    ToolCall("shell", {"command": "echo $((6 * 7))"}),
    ToolCall("edit_file", {"path": "a.py", "old": "1", "new": "y"}),
    "Done.",
]
"""
RECORDING = """
vim.api.nvim_create_autocmd('LspNotify', { callback = function(event)
  vim.g.draft = event.data.method == 'onyx/didType' and event.data.params.text or vim.g.draft
end })
"""
NO_GHOST = {"onyxcode.autocomplete.enabled": False}
ALLOWING = "vim.lsp.handlers['window/showMessageRequest'] = function(_, p) return p.actions[2] end"
QUICK = {"onyxcode.autocomplete.debounceMs": 50, "onyxcode.autocomplete.smartTrigger": False}


class Neovim:
    def __init__(self, nvim, until):
        self.lua, self.command, self.keys = nvim.exec_lua, nvim.command, nvim.input
        self.nvim, self.until = nvim, until

    def edit(self, name):
        self.command(f"edit {name}")
        self.file = self.nvim.current.buffer
        self.until(lambda: self.lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"))

    def drawn(self, namespace="onyx.completion"):
        """The virtual text on the screen."""
        marks = self.file.api.get_extmarks(
            self.nvim.api.create_namespace(namespace), 0, -1, {"details": True}
        )
        inline = [mark[3] for mark in marks if mark[3].get("virt_text_pos") == "inline"]
        lines = [
            line for mark in inline for line in [mark["virt_text"], *mark.get("virt_lines", [])]
        ]
        return "\n".join(line[0][0] for line in lines)

    @property
    def screen(self):
        self.command("redraw")
        return self.lua("""
        return vim.iter(vim.fn.range(1, vim.o.lines)):map(function(row)
          return vim.iter(vim.fn.range(1, vim.o.columns)):map(function(column)
            return vim.fn.screenstring(row, column)
          end):join('')
        end):join('\\n')
        """)

    def sees(self, text):
        self.until(lambda: "\n".join(self.file[:]) == text)

    @property
    def chat(self):
        return "\n".join(line for b in self.nvim.buffers if "onyx://" in b.name for line in b[:])


@pytest.fixture
def neovim(program, scratch, tmp_path, monkeypatch, until):
    def start(cmd, before="", plugin=True):
        argv = [program("nvim"), "--clean", "--embed", "--headless", "-n"]
        nvim = pynvim.attach("child", argv=argv)
        closing.callback(nvim.close)
        closing.enter_context(suppress(EOFError))
        closing.callback(nvim.quit)
        nvim.exec_lua("vim.notify = function(text) vim.g.told = text end;" + before, cmd)
        if plugin:
            nvim.exec_lua("vim.opt.rtp:append(...)", str(PLUGIN))
            nvim.exec_lua("require('onyx').setup({ cmd = ... })", cmd)
        return Neovim(nvim, until)

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(scratch.root)
    with ExitStack() as closing:
        yield start


def test_a_whole_session_on_the_real_model(neovim, lsp_command, scratch, real_model, until):
    scratch.write({"shop.py": "count = 1\nprint(count)\nprint(count + 1)\n"})
    settings = {"onyxcode.ai.model": str(real_model), "onyxcode.chat.temperature": 0}
    vim = neovim(lsp_command(**settings, **{"onyxcode.autocomplete.temperature": 0}))
    vim.edit("shop.py")

    vim.keys("Go<CR>def add(a, b):<CR>ret")
    ghost = until(vim.drawn)
    assert ghost.startswith("urn")
    vim.keys("<Tab><Esc>")
    until(lambda: f"ret{ghost}" in "\n".join(vim.file[:]))

    vim.keys("gg0ciwtotal<Esc>")
    for line in (1, 2):
        until(lambda: vim.drawn("onyx.nextEdit") == "total")
        vim.keys("<Tab>")
        until(lambda line=line: "total" in vim.file[line])
        until(lambda: vim.nvim.current.window.cursor[0] == 3)

    vim.command("write | edit hello.py")
    hello = vim.nvim.current.buffer
    vim.keys('Sdef greet():<CR>print("Hello")<Esc>:Onyx<CR>')
    vim.keys('Rewrite @hello.py to print "Goodbye" instead of "Hello". Show the code.<CR>')
    until(lambda: "Pending:" in vim.chat)
    before = hello[:]
    vim.keys("<Esc>gK")
    until(lambda: "Kept hello.py" in vim.chat)
    assert "Goodbye" in "\n".join(hello[:])
    assert not (scratch.root / "hello.py").exists()
    vim.keys("<C-w>pu")
    until(lambda: hello[:] == before)


def test_ghost_text_is_taken_by_word_line_or_whole(neovim, lsp_command, install, scratch, until):
    install(SCRIPTED.format(replies=["émile(xs)\ny = 2\nz = 3\n\n", " + 4\n"]))
    scratch.write({"a.py": "a = 1\r\nx = ['😀'] and\r\n"})
    vim = neovim(lsp_command(**QUICK))
    vim.edit("a.py")
    vim.keys("GA ")
    for key, rest in [
        ("", "émile(xs)\ny = 2\nz = 3"),
        ("<M-Right>", "(xs)\ny = 2\nz = 3"),
        ("(", "xs)\ny = 2\nz = 3"),
        ("<M-Down>", "\ny = 2\nz = 3"),
        ("<Tab><M-Bslash>", " + 4"),
        ("<C-]>", ""),
    ]:
        vim.keys(key)
        until(lambda rest=rest: vim.drawn() == rest)
    vim.keys("<Tab>#<Esc>:write<CR>")
    until(lambda: not vim.file.options["modified"])
    saved = (scratch.root / "a.py").read_bytes().decode()
    assert saved == "a = 1\r\nx = ['😀'] and émile(xs)\r\ny = 2\r\nz = 3   #\r\n"


def test_ghost_text_does_not_blink_while_it_is_typed_along(
    neovim, lsp_command, install, scratch, until
):
    install(SCRIPTED.format(replies=["sum(items)"] * 9))
    scratch.write({"a.py": "x = \n"})
    vim = neovim(lsp_command(**QUICK, **{"onyxcode.autocomplete.warmUp": False}))
    vim.edit("a.py")
    vim.keys("A")
    until(lambda: vim.drawn() == "sum(items)")
    vim.lua("vim.lsp.get_clients()[1].request = function() end")
    vim.keys("su")
    until(lambda: vim.drawn() == "m(items)")
    vim.keys("x")
    until(lambda: not vim.drawn())


def test_the_users_keys_stay_theirs_and_the_rest_works(
    neovim, lsp_command, install, scratch, until
):
    replies = [f"```python:a.py\ndef f():\n    return {number}\n```" for number in (2, 3)]
    install(SCRIPTED.format(replies=replies))
    scratch.write({"a.py": "def f():\n    return 1\n"})
    mine = "vim.cmd('inoremap <Tab> mine'); vim.cmd('nnoremap gK mine')"
    vim = neovim(lsp_command(**NO_GHOST), before=mine)
    vim.edit("a.py")
    vim.command("1,2Onyx rewrite return two")
    until(lambda: "Pending: /keep, /discard or gD" in vim.chat)
    until(lambda: "Changes: 1 pending" in vim.lua("return require('onyx').status()"))
    vim.command("Onyx changes keep")
    until(lambda: (scratch.root / "a.py").read_text() == "def f():\n    return 2\n")
    vim.command("Onyx chat And three")
    until(lambda: "+    return 3" in vim.chat)
    vim.keys("<C-w>wgD")
    until(lambda: "Discarded a.py" in vim.chat)
    assert vim.nvim.funcs.maparg("<Tab>", "i") == vim.nvim.funcs.maparg("gK", "n") == "mine"
    assert vim.nvim.funcs.getcompletion("Onyx changes d", "cmdline") == ["diff", "discard"]
    vim.command("checkhealth onyx")
    report = "\n".join(vim.nvim.current.buffer[:])
    assert "It answers" in report
    assert "<Tab> in mode i is yours" in report
    assert "ERROR" not in report


def test_the_chat_shows_each_step_and_the_model_hears_new_diagnostics(
    neovim, lsp_command, install, scratch, until
):
    install(ECHOING + STEPS)
    scratch.write({"a.py": "x = 1\n"})
    vim = neovim(lsp_command(**NO_GHOST), before=ALLOWING)
    vim.edit("a.py")
    vim.command("Onyx chat Change @a.py")
    until(lambda: "Pending:" in vim.chat)
    for shown in ("| Hmm.", "- [>] Edit", "* shell echo $((6 * 7))", "    42", "+x = y"):
        assert shown in vim.chat
    vim.command("Onyx keep")
    vim.sees("x = y")
    problem = "{ lnum = 0, col = 0, message = 'y is undefined' }"
    vim.lua(f"vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {{ {problem} }})")
    vim.command("sleep 10m | Onyx chat Good?")
    until(lambda: "a.py:1: error: y is undefined" in vim.chat)


def test_chat_knows_the_buffer_the_cursor_and_a_range(neovim, lsp_command, install, scratch, until):
    install(ECHOING)
    scratch.write({"a.py": "one = 1\ntwo = 2\n"})
    vim = neovim(lsp_command(**NO_GHOST), before=RECORDING)
    vim.edit("a.py")
    vim.keys("Gounsaved = 3<Esc>:Onyx<CR>What is")
    until(lambda: vim.nvim.vars.get("draft") == "What is")
    vim.keys(" this?<CR>")
    until(lambda: "unsaved = 3" in vim.chat)
    assert "* Sent: a.py (open in my editor, cursor on line 3)" in vim.chat
    vim.keys("<Esc><C-w>pggVj:Onyx<CR>And these?<CR>")
    until(lambda: "a.py, lines 1-2 (selected" in vim.chat)


def test_a_change_is_kept_and_discarded_by_hunk_in_its_buffer(neovim, lsp_command, scratch, until):
    saved = "".join(f"v{number} = '😀'\r\n" for number in range(18))
    kept = "import os\r\n" + saved.replace("v8 =", "eight =")
    scratch.write({"a.py": saved})
    scratch.installed = ["onyx-chat"]
    pending = scratch.open().get(PendingChanges)
    pending.stage("a.py", kept + "last = 1\r\n", base=saved)
    pending.stage("new.py", "fresh = 1\n", base=None)
    vim = neovim(lsp_command(**NO_GHOST))
    vim.edit("a.py")
    until(lambda: vim.screen.count("gK keep, gD discard") == 3)
    shown = [line.split()[0] for line in vim.screen.splitlines()[:21]]
    assert (shown[:2], shown[9:12], shown[-1]) == (["import", "v0"], ["v8", "eight", "v9"], "last")
    for keys, hunks_left in [("gK", 2), ("gggKgK", 1)]:  # Off a hunk, a key moves to the next.
        vim.keys(keys)
        until(lambda left=hunks_left: vim.screen.count("gK keep") == left)
    vim.keys("Gccmine<Esc>omore<Esc>")
    until(lambda: "conflicts" in vim.screen)
    vim.keys("uu")
    until(lambda: "gK keep" in vim.screen)
    vim.keys("GgD")
    until(lambda: "last" not in vim.screen)
    assert scratch.read("a.py") == kept
    vim.edit("new.py")
    until(lambda: "fresh = 1" in vim.screen)
    vim.command("Onyx keep-hunk")
    vim.sees("fresh = 1")
    until(lambda: (scratch.root / "new.py").exists() and not pending.list())


def test_ghost_text_is_dim_in_the_stock_colours_unless_it_is_restyled(neovim):
    def ghost():
        return vim.nvim.api.get_hl(0, {"name": "OnyxGhost", "link": False})

    vim = neovim(["no-such-onyx"])
    for scheme in ("default", "vim", "desert", "morning"):
        vim.command(f"colorscheme {scheme}")
        assert ghost() == {"fg": 0x808080, "ctermfg": 244}
    vim.command("highlight ComplHint guifg=#445566 | doautocmd ColorScheme")
    assert ghost() == {"fg": 0x445566}
    vim.command("highlight! link OnyxGhost Comment | doautocmd ColorScheme")
    assert ghost() == vim.nvim.api.get_hl(0, {"name": "Comment"})


def test_ctrl_c_stops_a_reply(neovim, lsp_command, install, until):
    install(ENDLESS)
    vim = neovim(lsp_command())
    vim.keys(":Onyx<CR>Tell a story<CR>")
    until(lambda: "Once upon" in vim.chat)
    vim.keys("<C-c>")
    until(lambda: "Stopped." in vim.chat)


def test_stock_neovim_needs_no_plugin(neovim, lsp_command, install, scratch, until):
    install(
        SCRIPTED.format(replies=["m(xs)\ny = 2\n\n", "```python:a.py\nx = sum(xs)\ny = 3\n```"])
    )
    scratch.write({"a.py": "x = s\r\n"})
    stock = """
    vim.lsp.config('onyx', { cmd = ..., root_markers = { '.git' } })
    vim.lsp.enable('onyx')
    vim.lsp.inline_completion.enable()
    """
    vim = neovim(lsp_command(**QUICK), before=stock, plugin=False)
    vim.edit("a.py")
    vim.keys("Au")
    until(lambda: vim.drawn("nvim.lsp.inline_completion") == "m(xs)\ny = 2")
    vim.lua("vim.lsp.inline_completion.get()")
    vim.sees("x = sum(xs)\ny = 2")
    vim.keys("<Esc>")
    vim.lua("""
    for _, line in ipairs({ 'Change @a.py', '/keep' }) do
      vim.lsp.get_clients()[1]:exec_cmd({ title = '', command = 'onyx.chat', arguments = { line } })
    end
    """)
    vim.sees("x = sum(xs)\ny = 3")


def test_a_missing_program_is_named_and_breaks_nothing(neovim):
    vim = neovim(["no-such-onyx", "lsp"])
    vim.command("edit a.py")
    vim.file = vim.nvim.current.buffer
    vim.keys("ix<Tab>y<Esc>")
    vim.sees("x   y")
    assert "no-such-onyx was not found" in vim.nvim.vars["told"]
    vim.command("checkhealth onyx")
    assert "ERROR" in "\n".join(vim.nvim.current.buffer[:])
