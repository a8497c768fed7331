"""The embedding model, for `onyx doctor`."""

from onyx_kernel import Check, Onyx
from onyx_rag._embedding.folder import EmbeddingsFolder
from onyx_rag._settings import ENABLED


def checks(onyx: Onyx) -> list[Check]:
    if not onyx.settings[ENABLED]:
        return []
    folder = EmbeddingsFolder(onyx)
    if folder.installed(name := folder.chosen()):
        return [Check("embeddings", "ok", name)]
    text = f"{name} is not here yet, so search goes by words only."
    return [Check("embeddings", "warning", text, "Run `onyx index`, which downloads it.")]
