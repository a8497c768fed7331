"""The settings of the index and of retrieval."""

from typing import Any

from onyx_kernel import Scope, Setting


def _globs(value: Any) -> dict[str, bool]:
    if isinstance(value, dict) and all(isinstance(on, bool) for on in value.values()):
        return value
    raise ValueError('must map globs to true or false, as in {"**/*.snap": true}')


ENABLED = Setting(
    "onyxcode.index.enabled", True, "Index and search the project.", workspace=Scope.ALWAYS
)
MAX_FILE_KB = Setting(
    "onyxcode.index.maxFileSizeKB",
    512,
    "Larger files are not indexed.",
    workspace=Scope.TRUSTED,
    bounds=(1, 8192),
)
MAX_FILES = Setting(
    "onyxcode.index.maxTotalFiles",
    100_000,
    "How many files are indexed, shallowest first.",
    workspace=Scope.TRUSTED,
    bounds=(1, 1_000_000),
)
MAX_EMBEDDED_FILES = Setting(
    "onyxcode.index.maxEmbeddedFiles",
    5000,
    "How many files get vectors, shallowest first. The rest are searched by words.",
    workspace=Scope.TRUSTED,
    bounds=(1, 200_000),
)
CONCURRENCY = Setting(
    "onyxcode.index.concurrency",
    4,
    "The most CPU threads that the embedding model uses.",
    workspace=Scope.TRUSTED,
    bounds=(1, 256),
)
PERSIST = Setting(
    "onyxcode.index.persistEnabled", True, "Keep the index on disk.", workspace=Scope.ALWAYS
)
WATCH = Setting(
    "onyxcode.index.watchEnabled",
    True,
    "In a long-lived front end, index files as they change.",
    workspace=Scope.ALWAYS,
)
EXCLUDE_GLOBS = Setting[dict[str, bool]](
    "onyxcode.index.excludeGlobs",
    {},
    "Globs, each with true to leave its files out of the index.",
    workspace=Scope.ALWAYS,
    parse=_globs,
)
EMBEDDING_MODEL = Setting(
    "onyxcode.index.embeddingModel",
    "",
    "A name from `onyx embeddings list`, or the path of a GGUF file. Empty means the default.",
    workspace=Scope.TRUSTED,
)
RAG_ENABLED = Setting(
    "onyxcode.ai.rag.enabled",
    True,
    "Send the most relevant code with a question that needs it.",
    workspace=Scope.ALWAYS,
)
EXCLUDE_PATTERNS = Setting[tuple[str, ...]](
    "onyxcode.ai.rag.excludePatterns",
    ("node_modules", ".git", "dist", "build"),
    "Files and folders to leave out of the index, in gitignore syntax.",
    workspace=Scope.ALWAYS,
)
ALL = (
    *(ENABLED, MAX_FILE_KB, MAX_FILES, CONCURRENCY, PERSIST, WATCH, EXCLUDE_GLOBS),
    *(MAX_EMBEDDED_FILES, EMBEDDING_MODEL, RAG_ENABLED, EXCLUDE_PATTERNS),
)
