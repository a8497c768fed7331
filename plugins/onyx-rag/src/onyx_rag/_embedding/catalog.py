"""The embedding models on offer."""

from attrs import frozen

TOKENIZER = "tokenizer.json"


@frozen(kw_only=True)
class EmbeddingModel:
    name: str
    about: str = ""
    repository: str = ""
    weights: str
    megabytes: int = 0
    least_memory_gb: int = 0
    most_tokens: int = 512
    reads_code: bool = True
    """If not, it is given the words of the code, which are also far fewer tokens."""
    query_prefix: str = ""
    chunk_prefix: str = ""
    related_from: float = 0.6
    """The cosine from which code is sent with a question that shares few words with it."""

    @property
    def is_gguf(self) -> bool:
        return self.weights.lower().endswith(".gguf")

    @property
    def files(self) -> tuple[str, ...]:
        return (self.weights,) if self.is_gguf else (self.weights, TOKENIZER)


DEFAULT = EmbeddingModel(
    name="jina-v2-base-code",
    about="tuned for code; the default",
    repository="jinaai/jina-embeddings-v2-base-code",
    weights="onnx/model_quantized.onnx",
    megabytes=160,
    least_memory_gb=4,
)
STARTER = EmbeddingModel(
    name="all-minilm-l6-v2",
    about="the quickest",
    repository="Xenova/all-MiniLM-L6-v2",
    weights="onnx/model.onnx",
    megabytes=90,
    most_tokens=128,
    reads_code=False,
    related_from=0.4,
)
CATALOG = (
    DEFAULT,
    EmbeddingModel(
        name="nomic-embed-text-v1.5",
        about="for general text",
        repository="nomic-ai/nomic-embed-text-v1.5",
        weights="onnx/model_quantized.onnx",
        megabytes=140,
        least_memory_gb=4,
        query_prefix="search_query: ",
        chunk_prefix="search_document: ",
    ),
    EmbeddingModel(
        name="nomic-embed-code",
        about="the largest and slowest; needs onyx-models",
        repository="nomic-ai/nomic-embed-code-GGUF",
        weights="nomic-embed-code.Q4_K_M.gguf",
        megabytes=4400,
        least_memory_gb=16,
        query_prefix="Represent this query for searching relevant code: ",
    ),
    STARTER,
)


def find(name: str) -> EmbeddingModel | None:
    return next((model for model in CATALOG if model.name == name.lower()), None)


def suits_this_machine(model: EmbeddingModel) -> bool:
    import psutil

    # The system keeps some memory back, so a machine sold with 16 GB reports less.
    return psutil.virtual_memory().total >= model.least_memory_gb * 0.9 * 2**30
