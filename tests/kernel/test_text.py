"""Encodings, notebooks and a file's identity, through the workspace."""

import errno
import json
import os
import resource
import subprocess
import sys

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat import v4

from onyx_kernel import OnyxError, Refused, decode, fenced
from onyx_kernel._workspace.notebook import as_cells, with_cells


@pytest.fixture
def workspace(scratch):
    return scratch.open().workspace


class Editor(dict):
    held, read = dict.keys, dict.get

    def write(self, path, old, new):
        assert self[path] == old
        self[path] = new

    def __bool__(self):
        return True


@pytest.mark.parametrize(
    ("encoding", "text", "added"),
    [
        ("utf-8", "x = '日本'\n", "é"),
        ("utf-8", "\x1b[31mred\x1b[0m\n", "é"),
        ("utf-8", "\ufeff# é\r\n", "日"),
        ("cp1252", "size = 10  # größe\n", "# Maße\n"),
        ("cp1251", "# Привет мир\n", "# пока\n"),
        ("shift_jis", "# 設定ファイルを読み込む\nx = 1\n", "name = '名前'\n"),
        ("utf-16-le", "\ufeffWrite-Host 'é'\r\n", "日"),
        ("utf-16-be", "\ufeffWrite-Host 'é'\r\n", "日"),
        ("utf-16-le", "Write-Host 'hello'\r\n", "more"),
        ("utf-32-le", "\ufeffx = 1\n", "é"),
    ],
)
def test_a_file_is_read_as_text_and_written_back_in_its_own_encoding(
    scratch, workspace, encoding, text, added
):
    scratch.write({"a.txt": text.encode(encoding)})
    shown = text.removeprefix("\ufeff")
    assert workspace.read("a.txt") == decode(text.encode(encoding)) == shown
    assert workspace.check_write("a.txt", shown + added) == shown + added
    workspace.write("a.txt", shown + added)
    assert workspace.read_bytes("a.txt") == (text + added).encode(encoding)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"size = 10  # gr\xf6\xdfe\n", r"cp1252, which cannot hold '名' \(U\+540D, line 2\)"),
        (("größe 日本" * 20).encode()[:-1], "not entirely valid utf-8"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "binary"),
    ],
)
def test_a_write_that_would_damage_a_file_is_refused_with_the_cause(
    scratch, workspace, data, cause
):
    scratch.write({"a.py": data})
    for use in (workspace.check_write, workspace.write):
        with pytest.raises(OnyxError, match=cause):
            use("a.py", "x = 1\n# 名\n")
    assert workspace.read_bytes("a.py") == data


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "cp1252"])
def test_rules_and_settings_work_in_any_encoding(scratch, workspace, encoding):
    files = {".onyxnoai": "# Größe\r\nplan.md\r\n", ".gitignore": "# Größe\r\n.*\r\nb.log\r\n"}
    files[".onyx/settings.json"] = "// Größe\r\n{}\r\n"
    scratch.write({name: text.encode(encoding) for name, text in files.items()})
    scratch.write(dict.fromkeys(["plan.md", "a.py", "b.log"], ""))
    assert list(workspace.files()) == ["a.py"]
    assert scratch.run("ai", "off").exit_code == 0
    assert (scratch.root / ".onyx/settings.json").read_bytes().decode(encoding)[:8] == "// Größe"
    with pytest.raises(Refused, match="AI is off"):
        workspace.read("a.py")


def test_utf_8_loads_neither_the_detector_nor_the_notebook_library(scratch):
    scratch.write({"a.py": "é", ".onyx/settings.json": "// é"})
    code = "import onyx_kernel as k, sys; k.Onyx(installed=()).workspace.read('a.py')"
    code += "; print({'chardet', 'nbformat'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=scratch.root) == b"set()\n"


def test_a_fence_outlasts_those_in_its_text():
    assert fenced("a\n```\nb\n", "md") == "````md\na\n```\nb\n````"


def notebook(minor=5):
    plot = v4.new_output("display_data", {"image/png": "QUJD" * 50})
    cells = [
        v4.new_markdown_cell("# Sales\nBy month."),
        v4.new_code_cell("import pandas\ndata = load('a.csv')", metadata={"tags": ["setup"]}),
        v4.new_code_cell("plot(data, color='red')", outputs=[plot], execution_count=2),
    ]
    made = v4.new_notebook(cells=cells, metadata={"mine": 1})
    made.nbformat_minor = minor
    for cell in made.cells if minor < 5 else ():
        del cell["id"]
    return v4.writes(made) + "\n"


CELLS = (
    "# %% [markdown]\n# Sales\nBy month.\n"
    "# %%\nimport pandas\ndata = load('a.csv')\n"
    "# %%\nplot(data, color='red')\n"
)


@pytest.mark.parametrize("minor", [2, 5])
@pytest.mark.parametrize("in_editor", [False, True])
def test_a_notebook_is_edited_as_cells_and_keeps_all_else(scratch, workspace, minor, in_editor):
    scratch.write({"n.ipynb": (stored := notebook(minor))})
    editor = Editor({(path := scratch.root / "n.ipynb"): stored} if in_editor else {})
    view = workspace.through(editor)
    assert view.read("n.ipynb") == CELLS
    edited = CELLS.replace("# %%\nplot", "# %%\nprint(1)\n# %%\nplot").replace("red", "blue")
    view.rewrite("n.ipynb", CELLS, edited)
    assert view.read("n.ipynb") == edited
    after = json.loads(editor[path] if in_editor else (scratch.root / "n.ipynb").read_text())
    nbformat.validate(after)
    assert after["cells"].pop(2)["outputs"] == []
    assert after == json.loads(stored.replace("red", "blue"))


def test_a_moved_cell_keeps_its_outputs_and_unchanged_cells_keep_the_bytes(scratch, workspace):
    scratch.write({"n.ipynb": (stored := json.dumps(json.loads(notebook()), indent=4))})
    workspace.write("n.ipynb", CELLS)
    assert workspace.read_bytes("n.ipynb") == stored.encode()
    workspace.write("n.ipynb", "# %%" + "# %%".join(CELLS.split("# %%")[:0:-1]))
    assert json.loads(workspace.read_bytes("n.ipynb"))["cells"] == json.loads(stored)["cells"][::-1]


def test_code_with_no_header_changes_the_cell_that_it_resembles_or_is_refused(scratch, workspace):
    scratch.write({"n.ipynb": notebook()})
    edited = workspace.check_write("n.ipynb", "plot(data, color='blue')\n")
    assert edited == CELLS.replace("red", "blue")
    for code in ("while True: pass", "import pandas\ndata = load('a.csv')\nplot(data, color='x')"):
        with pytest.raises(OnyxError, match="no single cell"):
            workspace.write("n.ipynb", code)


def test_a_new_notebook_is_valid_and_a_broken_one_is_plain_text(scratch, workspace):
    workspace.write("new.ipynb", "x = 1\n")
    nbformat.validate(json.loads(workspace.read_bytes("new.ipynb")))
    assert workspace.read("new.ipynb") == "# %%\nx = 1\n"
    scratch.write({"broken.ipynb": '{"cells": [\n<<<<<<< HEAD\n'})
    assert workspace.read("broken.ipynb") == '{"cells": [\n<<<<<<< HEAD\n'
    workspace.write("broken.ipynb", notebook())
    assert workspace.read("broken.ipynb") == CELLS


sources = st.lists(st.sampled_from(["x = 1", "", "# %%", "\\# %%", "# %% [raw]", "é"]), max_size=3)
cell_lists = st.lists(st.tuples(st.sampled_from(["code", "markdown"]), sources), max_size=4)


@given(cell_lists, cell_lists)
def test_any_notebook_can_be_edited_into_any_other(first, second):
    def stored(cells):
        made = [{"cell_type": k, "source": "\n".join(s), "metadata": {}} for k, s in cells]
        made = [cell | ({"outputs": []} if cell["cell_type"] == "code" else {}) for cell in made]
        return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": made})

    edited = v4.reads(with_cells(stored(first), as_cells(stored(second)), "n.ipynb"))
    assert [(c.cell_type, c.source) for c in edited.cells] == [(k, "\n".join(s)) for k, s in second]


@pytest.mark.parametrize("text", ["a", "longer than before"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_write_keeps_links_owner_mode_and_attributes(scratch, workspace, text, linked):
    scratch.write({"a.py": "before"})
    path = scratch.root / "a.py"
    os.setxattr(path, "user.note", b"mine")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    if linked:
        os.link(path, scratch.root / "b.py")
    assert not workspace.is_read_only("a.py")
    path.chmod(0o555)
    assert workspace.is_read_only("a.py")
    before = path.stat()
    workspace.write("a.py", text)
    after = path.stat()
    for part in ("st_mode", "st_uid", "st_gid", "st_nlink"):
        assert getattr(after, part) == getattr(before, part)
    assert os.getxattr(path, "user.note") == b"mine"
    assert {file.read_text() for file in scratch.root.iterdir()} == {text}


def test_a_linked_file_that_cannot_grow_is_left_as_it_was(scratch, workspace):
    scratch.write({"a.py": "before"})
    os.link(scratch.root / "a.py", scratch.root / "b.py")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OnyxError, match=os.strerror(errno.EFBIG)):
            workspace.write("a.py", "x" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert workspace.read("b.py") == "before"
