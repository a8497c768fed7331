"""`onyx plugins install` and `uninstall`, with the real pip and uv and an index on loopback."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest
from installation import FOLDERS, PROJECTS, Installation, copy_sources, needed

(ENGINE,) = [line for line in PROJECTS["onyx-models"]["dependencies"] if "llama" in line]
ENGINE_VERSION = ENGINE.partition("==")[2]
STUB_ENGINE = {
    "llama_cpp/__init__.py": "def llama_backend_init(): pass\n",
    "llama_cpp/_ggml.py": "class libggml:\n    def ggml_backend_dev_by_type(kind): pass\n",
}
# Stands in for CMake: it notes the flags that it was given, and hands over a finished wheel.
STUB_BACKEND = """
import glob, os, pathlib, shutil
def build_wheel(folder, *_, **__):
    pathlib.Path(os.environ["FLAGS_SEEN"]).write_text(os.environ["CMAKE_ARGS"])
    return os.path.basename(shutil.copy(glob.glob("*.whl")[0], folder))
"""


def wheel(name, version, files, requires=()):
    about, data = f"{name}-{version}.dist-info", io.BytesIO()
    metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n"
    files = {path.replace("ABOUT", about): text for path, text in files.items()} | {
        f"{about}/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
        archive.writestr(
            f"{about}/RECORD", "".join(f"{p},,\n" for p in [*files, f"{about}/RECORD"])
        )
    return f"{name}-{version}-py3-none-any.whl", data.getvalue()


def engine_source():
    name, built = wheel("llama_cpp_python", ENGINE_VERSION, STUB_ENGINE)
    top, data = f"llama_cpp_python-{ENGINE_VERSION}", io.BytesIO()
    project = b'[build-system]\nrequires = []\nbuild-backend = "stub"\nbackend-path = ["."]\n'
    files = {name: built, "stub.py": STUB_BACKEND.encode(), "pyproject.toml": project}
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, content in files.items():
            (entry := tarfile.TarInfo(f"{top}/{path}")).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return f"{top}.tar.gz", data.getvalue()


class Index(ThreadingHTTPServer):
    """It has a stranger's package under each of Onyx's names."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Pages)
        self.url, self.pages, self.asked = f"http://127.0.0.1:{self.server_port}", {}, []
        for name in FOLDERS:
            self.add(f"simple/{name}", *wheel(name.replace("-", "_"), "99", {}))

    def add(self, folder, name, data):
        link = f'<a href="{name}#sha256={hashlib.sha256(data).hexdigest()}">{name}</a>'
        self.pages |= {f"/{folder}/": link.encode(), f"/{folder}/{name}": data}


class Pages(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200 if self.path in self.server.pages else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", len(self.server.pages.get(self.path, b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.pages.get(self.path, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def index():
    with Index() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def kernel_alone(scratch, tmp_path, wheels, index, program):
    """Installs the kernel, beside the libraries of some plugins. Its only index is `index`."""

    def install(tool, plugins=(), without=(), source=None):
        packages = set().union(*map(needed, ["onyx-kernel", "hatchling", "pip", *plugins]))
        there = Installation(scratch, packages - {*without})
        there.env = {
            k: v for k, v in there.env.items() if not k.startswith(("PIP_", "UV", "CMAKE"))
        }
        there.env |= {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{index.url}/simple",
            "PIP_COMPILE": "0",
            "UV": os.environ.get("UV") or program("uv"),
            "UV_NO_CONFIG": "1",
            "UV_NO_BUILD_ISOLATION": "1",
            "UV_DEFAULT_INDEX": f"{index.url}/simple",
            "UV_CACHE_DIR": str(tmp_path / "cache"),
            "ONYX_ENGINE_INDEX": f"{index.url}/whl",
            "FLAGS_SEEN": str(tmp_path / "flags"),
        }
        kernel = source or wheels["onyx-kernel"]
        if tool == "pip":
            there.pip("--no-deps", kernel)
        else:
            argv = [there.env["UV"], "pip", "install", "-q", "--no-deps", "--no-sources", kernel]
            subprocess.run([*argv, "--python", there.folder], env=there.env, check=True)
        return there

    return install


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_a_plugin_brings_its_siblings_from_where_onyx_came(kernel_alone, index, tmp_path, tool):
    copy_sources(["onyx-kernel", "onyx-airgap", "onyx-sandbox"], clone := tmp_path / "a clone")
    there = kernel_alone(tool, ["onyx-airgap"], source=clone if tool == "uv" else None)
    there.run("onyx", "plugins", "install", "airgap")
    assert there.plugins() == {"onyx-airgap", "onyx-sandbox"}
    assert index.asked == []
    there.run("onyx", "plugins", "uninstall", "onyx-airgap")
    assert there.plugins() == {"onyx-sandbox"}


def test_plain_pip_takes_no_strangers_package_for_a_sibling(kernel_alone, index, wheels):
    there = kernel_alone("uv", ["onyx-airgap"])
    said = there.run("python", "-m", "pip", "install", wheels["onyx-airgap"], status=1)
    assert "No matching distribution found for onyx-sandbox" in said
    assert not [path for path in index.asked if path.endswith(".whl")]


def mine(tmp_path, requires=(), code=""):
    files = {"mine.py": code, "ABOUT/entry_points.txt": "[onyx]\nmine = mine\n"}
    name, data = wheel("mine", "1", files, requires)
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def test_a_failed_install_leaves_no_plugin_that_would_block_onyx(kernel_alone, index, tmp_path):
    index.add("simple/library", *wheel("library", "1", {}, ["onyx-chat"]))
    there = kernel_alone("uv")
    for requirement, cause in [("library", "uv failed"), ("onyx-kernel>=99", "mine needs")]:
        plugin = mine(tmp_path, ["onyx-sandbox", requirement])
        assert cause in there.run("onyx", "plugins", "install", plugin, status=1)
    assert there.plugins() == set()
    assert not [path for path in index.asked if "onyx_chat" in path]


def test_a_plugin_that_blocks_onyx_can_be_removed(kernel_alone, tmp_path):
    there = kernel_alone("uv")
    there.run("onyx", "plugins", "install", mine(tmp_path, code="1 / 0"))
    assert "failed to load" in there.run("onyx", "plugins", "install", "onyx-sandbox", status=3)
    there.run("onyx", "plugins", "uninstall", "mine")
    assert there.plugins() == set()


def test_a_missing_guard_is_installed_only_with_leave_to_use_the_network(kernel_alone, scratch):
    there = kernel_alone("uv", ["onyx-airgap"])
    scratch.write({".onyx/settings.json": json.dumps({"onyx.privacy.airGapMode": True})})
    refusal = there.run("onyx", "plugins", "install", "onyx-airgap", status=3)
    there.run(*refusal.split("`")[-2].split())
    assert "AI: on" in there.run("onyx", "status")


@pytest.fixture
def lacking_engine(kernel_alone):
    return kernel_alone("uv", ["onyx-models"], without=["llama-cpp-python"])


def test_a_prebuilt_engine_needs_no_compiler(lacking_engine, index):
    lacking_engine.env["CXX"] = "no-such-compiler"
    said = lacking_engine.run("onyx", "plugins", "install", "onyx-models", status=1)
    assert "It needs a C++ compiler here. Install it" in said
    doctor = lacking_engine.run("onyx", "doctor", status=1)
    assert "The engine is not installed. Run `onyx plugins install onyx-models`." in doctor

    index.add("whl/cpu/llama-cpp-python", *wheel("llama_cpp_python", ENGINE_VERSION, STUB_ENGINE))
    said = lacking_engine.run("onyx", "plugins", "install", "onyx-models")
    assert "engine is installed, and loads" in said
    assert "/simple/llama-cpp-python/" not in index.asked


def test_a_prebuilt_engine_that_crashes_gives_way_to_a_compile(lacking_engine, index, tmp_path):
    crashing = {"llama_cpp/__init__.py": "import os; os._exit(132)"}
    index.add("whl/cpu/llama-cpp-python", *wheel("llama_cpp_python", ENGINE_VERSION, crashing))
    index.add("simple/llama-cpp-python", *engine_source())
    lacking_engine.env["CXX"] = sys.executable
    said = lacking_engine.run("onyx", "plugins", "install", "onyx-models")
    assert said.index("It does not load") < said.index("Compiling") < said.index("and loads")
    assert Path((tmp_path / "flags").read_text().split("_INCLUDE=")[1].strip("' ")).exists()


def test_search_works_with_no_compiler_and_no_onnxruntime(kernel_alone, scratch):
    there = kernel_alone("uv", ["onyx-rag"], without=["hnswlib", "onnxruntime"])
    there.env |= {"CXX": "no-such-compiler", "HF_HUB_OFFLINE": "1"}
    said = there.run("onyx", "plugins", "install", "onyx-rag")
    assert "It needs a C++ compiler" in said
    assert "Without onnxruntime" in said
    scratch.write({"a.py": "def total():\n    return 1\n"})
    assert "Without hnswlib, search matches keywords only" in there.run("onyx", "index")
    assert "a.py" in there.run("onyx", "search", "total")
