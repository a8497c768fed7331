"""Every file that these tests change is a copy."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from onyx_kernel import Onyx, Refused, hub
from onyx_models._catalog import STARTER
from onyx_models._store.folder import ModelsFolder
from onyx_models._store.integrity import check_model


def flip_a_byte(path):
    """The size, the inode and the modification time stay as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        last = file.read()[-1]
        file.seek(-1, os.SEEK_END)
        file.write(bytes([last ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def model(scratch):
    scratch.installed = ["onyx-models"]
    folder = ModelsFolder(scratch.home / "models")
    scratch.write({"download": "weights"})
    download = scratch.root / "download"
    folder.add(download, STARTER.file, hub.sha256_of(download, scratch.open().new_turn()))
    return folder.path / STARTER.file


@pytest.fixture
def hashed(monkeypatch):
    paths, real = [], hub.sha256_of
    monkeypatch.setattr(hub, "sha256_of", lambda p, turn: paths.append(p) or real(p, turn))
    return paths


def check(scratch, path):
    onyx = scratch.open()
    check_model(onyx, onyx.new_turn(), path)


def test_an_untouched_model_is_hashed_only_once(scratch, model, hashed):
    check(scratch, model)
    check(scratch, model)
    assert hashed == [model]


def test_a_changed_model_with_its_old_mtime_exits_3_and_is_named(scratch, model, onyx_process):
    check(scratch, model)
    flip_a_byte(model)
    result = onyx_process(f"-sonyxcode.ai.model={STARTER.name}", "ask", "Hello")
    assert (result.returncode, result.stdout) == (3, "")
    assert f"{model} no longer has the SHA-256" in result.stderr
    assert "Delete it" in result.stderr


def test_a_link_to_a_download_is_checked_too(scratch, model):
    (link := scratch.root / "mine.gguf").symlink_to(model)
    flip_a_byte(model)
    with pytest.raises(Refused, match=r"mine\.gguf"):
        check(scratch, link)


def test_a_carried_folder_is_hashed_once_and_never_written_to(scratch, model, hashed, tmp_path):
    check(scratch, model)
    carried = shutil.copytree(model.parent, tmp_path / "usb stick")
    before = {path: path.stat().st_ctime_ns for path in (carried, *carried.iterdir())}
    check(scratch, carried / model.name)
    check(scratch, carried / model.name)
    assert hashed == [model, carried / model.name]
    assert {path: path.stat().st_ctime_ns for path in before} == before
    flip_a_byte(carried / model.name)
    with pytest.raises(Refused):
        check(scratch, carried / model.name)


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), Path.mkdir])
def test_a_damaged_or_unwritable_memory_of_hashes_costs_only_time(scratch, model, damage):
    damage(scratch.home / "hashed-files.json")
    check(scratch, model)
    flip_a_byte(model)
    with pytest.raises(Refused):
        check(scratch, model)


def test_a_catalog_model_with_no_recorded_hash_is_said_to_be_unchecked(scratch, model):
    model.with_name("models.json").unlink()
    check(scratch, model)
    assert f"{model} is not checked" in scratch.host.notices[0]


def test_the_users_own_model_is_not_hashed(scratch, model, hashed):
    scratch.write({"own.gguf": "weights", "models.json": "[]"})
    check(scratch, scratch.root / "own.gguf")
    assert (hashed, scratch.host.notices) == ([], [])


@pytest.fixture
def libraries(tmp_path):
    """Those of another interpreter, whose llama_cpp leaves a mark when it is imported."""
    package, site = Path(find_spec("llama_cpp").origin).parent, tmp_path / "site"
    for source in (package, *package.parent.glob("llama_cpp_python-*.dist-info")):
        shutil.copytree(source, site / source.name)
    with (site / "llama_cpp/__init__.py").open("r+") as file:
        source = file.read()
        file.seek(0)
        file.write(f"open({str(tmp_path / 'imported')!r}, 'w')\n{source}")
    (tmp_path / "python").write_text(f'#!/bin/sh\nPYTHONPATH="{site}" exec "{sys.executable}" "$@"')
    (tmp_path / "python").chmod(0o755)
    return site / "llama_cpp/lib"


def load(scratch, model):
    options = {"home": scratch.home, "settings": {"onyxcode.ai.model": str(model)}}
    python = str(scratch.root.with_name("python"))
    with Onyx(scratch.root, installed=["onyx-models"], python=python, **options) as onyx:
        return onyx.model(onyx.new_turn())


@pytest.mark.parametrize(
    ("name", "damage", "fault"),
    [
        ("libllama.so", flip_a_byte, "no longer has the SHA-256"),
        ("libggml.so.1", Path.unlink, "is missing"),
        ("libgomp.so.1", Path.touch, "has no SHA-256"),
    ],
    ids=["changed", "missing", "added"],
)
def test_a_bad_library_of_the_engines_interpreter_is_refused_before_it_loads(
    scratch, real_model, libraries, tmp_path, name, damage, fault
):
    assert load(scratch, real_model).window
    (tmp_path / "imported").unlink()
    damage(libraries / name)
    with pytest.raises(Refused, match=f"{libraries / name} {fault}.*--reinstall onyx-models"):
        load(scratch, real_model)
    assert not (tmp_path / "imported").exists()


def test_libraries_from_another_folder_are_refused(local, libraries, monkeypatch):
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(libraries))
    onyx = local()
    with pytest.raises(Refused, match="Unset LLAMA_CPP_LIB_PATH"):
        onyx.model(onyx.new_turn())
