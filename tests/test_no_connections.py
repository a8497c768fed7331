"""With the air gap off and the models cached, Onyx has no reason to touch the network."""

import re
import subprocess
import sys

import pytest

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


@pytest.mark.parametrize(
    "call", ["socket().connect_ex(('127.0.0.1', 9))", "getfqdn('box.example')"]
)
def test_the_trace_would_show_either(network_use, call):
    assert network_use("-S", "-c", f"import socket; socket.{call}")
