"""Brings a catalog model into the models folder."""

import shutil
from pathlib import Path

from onyx_kernel import Onyx, OnyxError, Turn
from onyx_kernel.hub import Hub, downloading_alone, reported_download, sha256_of
from onyx_models._store.catalog import CatalogModel
from onyx_models._store.folder import ModelsFolder


def install(onyx: Onyx, turn: Turn, folder: ModelsFolder, model: CatalogModel) -> None:
    # The download folder outlives a failure, so that the next try resumes.
    work = folder.path / ".downloads" / model.name
    try:
        work.mkdir(parents=True, exist_ok=True)
        with downloading_alone(work.with_name(f"{model.name}.lock"), turn):
            if not (folder.path / model.file).exists():
                with reported_download(onyx, model.name):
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
