"""The embedding model, for `onyx doctor`."""

from onyx_kernel import Check, Onyx
from onyx_rag._embedding import libraries
from onyx_rag._embedding.folder import EmbeddingsFolder
from onyx_rag._settings import ENABLED


def checks(onyx: Onyx) -> list[Check]:
    if not onyx.settings[ENABLED]:
        return []
    folder = EmbeddingsFolder(onyx)
    if library := libraries.missing(name := folder.chosen()):
        text = f"{library} is not installed, so search matches keywords only."
        return [Check("embeddings", "warning", text, libraries.RETRY)]
    if folder.installed(name):
        return [Check("embeddings", "ok", name)]
    text = f"{name} is not here yet, so search goes by words only."
    return [Check("embeddings", "warning", text, "Run `onyx index`, which downloads it.")]
