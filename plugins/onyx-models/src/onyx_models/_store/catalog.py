"""The models that Onyx can fetch by name."""

from attrs import frozen


@frozen
class CatalogModel:
    name: str
    repository: str
    file: str
    """Its name in the models folder, and in the repository unless it is `converted`."""
    converted: bool = False
    """Made here from the publisher's safetensors."""


def _qwen(size: str) -> CatalogModel:
    name = f"qwen2.5-coder-{size.lower()}-instruct"
    return CatalogModel(name, f"Qwen/Qwen2.5-Coder-{size}-Instruct-GGUF", f"{name}-q4_k_m.gguf")


def _smollm(size: str) -> CatalogModel:
    name = f"smollm2-{size.lower()}-instruct"
    return CatalogModel(name, f"HuggingFaceTB/SmolLM2-{size}-Instruct", f"{name}-q8_0.gguf", True)


SMALL_DEFAULT = _qwen("1.5B")
LARGE_DEFAULT = _qwen("7B")
STARTER = _smollm("360M")
CATALOG = (SMALL_DEFAULT, LARGE_DEFAULT, STARTER, _smollm("135M"))


def find(name: str) -> CatalogModel | None:
    """By name, with or without `-instruct`, or by repository or file, in any letter case."""
    for model in CATALOG:
        spellings = (model.name.removesuffix("-instruct"), model.file.removesuffix(".gguf"))
        if name.lower() in (model.name, model.repository.lower(), *spellings):
            return model
    return None
