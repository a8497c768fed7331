"""The engine, inside real bubblewrap."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from onyx_kernel import OnyxError, Prompt, Sampling

WORKER = "onyx_models._engine.worker"


@pytest.fixture
def onyx(local, scratch, program, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("bwrap")), prepend=os.pathsep)
    scratch.installed = ["onyx-models", "onyx-sandbox"]
    return local()


def engine():
    children = psutil.Process().children(recursive=True)
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    (found,) = [child for child in alive if child.cmdline()[1:4] == ["-P", "-m", WORKER]]
    return found


def ask(onyx, max_tokens):
    sampling = Sampling(max_tokens=max_tokens, temperature=0)
    return onyx.generate(Prompt("Tell a long story.", onyx.new_turn(), sampling=sampling))


def test_it_has_no_network_and_outlives_the_thread_that_started_it(onyx):
    with ThreadPoolExecutor() as pool:
        pool.submit(onyx.model, onyx.new_turn()).result()
    started = engine()
    assert os.readlink(f"/proc/{started.pid}/ns/net") != os.readlink("/proc/self/ns/net")
    assert ask(onyx, 2).read().text
    assert engine() == started


def test_a_crash_is_reported_with_its_signal_and_file(onyx, real_model):
    pieces = iter(ask(onyx, 2000))
    next(pieces)
    engine().send_signal(signal.SIGSEGV)
    with pytest.raises(OnyxError, match=f"{real_model.name}: .* Segmentation fault"):
        list(pieces)
