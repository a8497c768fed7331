"""Brings a catalog model into the models folder."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from onyx_kernel import Cancelled, Event, Onyx, OnyxError, Refused, Turn
from onyx_models._integrity.hashes import sha256_of
from onyx_models._store.catalog import CatalogModel
from onyx_models._store.folder import ModelsFolder
from onyx_models._store.hub import Hub


def install(onyx: Onyx, turn: Turn, folder: ModelsFolder, model: CatalogModel) -> None:
    # The download folder outlives a failure, so that the next try resumes.
    work = folder.path / ".downloads" / model.name
    try:
        work.mkdir(parents=True, exist_ok=True)
        with _alone(work.with_name(f"{model.name}.lock"), turn):
            if not (folder.path / model.file).exists():
                with _reported(onyx, model):
                    finished, sha256 = _fetch(onyx, turn, model, work)
                    folder.add(finished, model.file, sha256)
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise OnyxError(f"Could not store {model.name} in {folder.path}: {error}") from error


def _fetch(onyx: Onyx, turn: Turn, model: CatalogModel, work: Path) -> tuple[Path, str]:
    with onyx.http("download", turn.cancellation) as client:
        hub = Hub(client, model.repository, turn)
        if not model.converted:
            return work / model.file, hub.download(model.file, work)
        from onyx_models._store import converting

        for name in converting.SOURCE_FILES:
            hub.download(name, work)
    with turn.host.progress(f"Converting {model.name}") as report:

        def step(done: int, total: int) -> None:
            turn.cancellation.check()
            report(done, total)

        converting.convert(work, work / model.file, model.name, step)
    return work / model.file, sha256_of(work / model.file, turn)


@contextmanager
def _reported(onyx: Onyx, model: CatalogModel) -> Iterator[None]:
    started, outcome = time.monotonic(), "failed"
    try:
        yield
        outcome = "ok"
    except Refused:
        outcome = "refused"
        raise
    except (Cancelled, KeyboardInterrupt):
        outcome = "cancelled"
        raise
    finally:
        elapsed, net = round((time.monotonic() - started) * 1000), outcome != "refused"
        onyx.emit(Event("download", model=model.name, outcome=outcome, latency_ms=elapsed, net=net))


@contextmanager
def _alone(path: Path, turn: Turn) -> Iterator[None]:
    lock = FileLock(path)
    with turn.host.progress("Waiting for another download of this model"):
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except Timeout:
                turn.cancellation.check()
    try:
        yield
    finally:
        lock.release()
