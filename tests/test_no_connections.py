"""With the air gap off and the models cached, Onyx has no reason to touch the network."""

import re
import subprocess
import sys

import pytest

from onyx_kernel import Onyx

# Each plugin adds a line for its ordinary work.
RUNS = [
    ["--help"],
    ["status"],
    ["ask", "What is the capital of France? Answer in one word."],
    ["log", "export", "audit.pdf"],
]

# An address of the Internet's families, or a way to a resolver. Native code is seen too.
NETWORK = re.compile(r"sa_family=AF_INET|/etc/(resolv\.conf|hosts)\"|/run/systemd/resolve/io")
CALLS = "trace=connect,sendto,sendmsg,sendmmsg,bind,openat"


@pytest.fixture
def network_use(scratch, program, tmp_path):
    """Runs a command and its children under strace, in a namespace with no network at all."""
    isolated = [program("unshare"), "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("Making a network namespace needs root")
    trace = tmp_path / "trace"

    def run(*arguments):
        strace = [program("strace"), "--seccomp-bpf", "-f", "-e", CALLS, "-o", trace]
        command = [*isolated, *strace, sys.executable, "-P", *arguments]
        subprocess.run(command, cwd=scratch.root, stdin=subprocess.DEVNULL, check=True)
        return [line for line in trace.read_text().splitlines() if NETWORK.search(line)]

    return run


@pytest.mark.parametrize("arguments", RUNS, ids=lambda arguments: arguments[0])
def test_a_run_makes_no_connection_and_looks_up_no_name(network_use, real_model, arguments):
    model = f"onyxcode.ai.model={real_model}"
    assert network_use("-m", "onyx_kernel", "-s", model, *arguments) == []


def test_indexing_and_searching_by_meaning_make_none_either(network_use, real_model, scratch):
    scratch.write({"shop.py": "def total(basket):\n    return sum(basket)\n"})
    cache = {"onyxcode.ai.modelsPath": str(real_model.parent)}
    with Onyx(scratch.root, installed=["onyx-models", "onyx-rag"], settings=cache) as onyx:
        use = ["use", "all-minilm-l6-v2"]
        onyx.commands()["embeddings"].main(use, obj=onyx, standalone_mode=False)
    for arguments in (["index"], ["search", "price"]):
        models = f"onyxcode.ai.modelsPath={real_model.parent}"
        assert network_use("-m", "onyx_kernel", "-s", models, *arguments) == []
    assert list(scratch.home.rglob("vectors-*"))


@pytest.mark.parametrize(
    "call", ["socket().connect_ex(('127.0.0.1', 9))", "getfqdn('box.example')"]
)
def test_the_trace_would_show_either(network_use, call):
    assert network_use("-S", "-c", f"import socket; socket.{call}")
