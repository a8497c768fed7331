"""The models that Onyx can fetch by name."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING, Any

from attrs import field, frozen
from attrs.validators import deep_mapping, in_, instance_of, matches_re

if TYPE_CHECKING:  # The engine's worker imports this module, and starts faster without the kernel.
    from collections.abc import Mapping

    from onyx_kernel import Onyx

APACHE = "Apache-2.0"
SAMPLED = ("temperature", "top_p", "top_k", "min_p", "repeat_penalty")
_QWEN_RESEARCH = "Qwen Research"
_NON_COMMERCIAL = (_QWEN_RESEARCH, "MNPL")
_MOST_LIGHT_WEIGHTS = 3.5e9  # Models sold as 3B have a little more.
_PART = re.compile(r"(.+)-(\d{5})-of-(00\d{3})(\.gguf)", re.IGNORECASE)
_FILE_NAME = r"\w[\w.+ -]*"

QUANTIZATION_GUIDE = """\
Q4  The usual choice: about 0.6 GB for each billion weights, and a small loss of quality.
Q5  A sixth larger, and closer to the original. Take it if memory is to spare.
Q8  Nearly twice Q4, and nearly lossless. It matters most for the smallest models.
In the same memory, a larger model at Q4 usually beats a smaller one at Q8."""
QUALITY_NOTE = (
    "Answers are only as good as the model. A light one (3B weights or fewer) is quick but makes"
    " more mistakes, so Onyx is stricter with its edits."
)


@frozen
class CatalogModel:
    """A GGUF file in the model hub, and what to know of it before it is downloaded."""

    name: str = field(validator=matches_re(_FILE_NAME))
    repository: str = field(validator=matches_re(r"\w[\w.-]*/\w[\w.-]*"))
    file: str = field(validator=matches_re(rf"(?i){_FILE_NAME}\.gguf"))
    """Its name in the models folder, and in the repository unless `remote_file` is given."""
    role: str = field(
        default="chat", kw_only=True, validator=in_(("chat", "completion", "nextEdit"))
    )
    size: int = field(default=0, kw_only=True)
    """In bytes."""
    parameters: int = field(default=0, kw_only=True)
    context: int = field(default=32_768, kw_only=True)
    bytes_per_token: int = field(default=0, kw_only=True)
    """The memory that one token takes in a 16-bit KV cache."""
    licence: str = field(default=APACHE, kw_only=True)
    sampling: Mapping[str, float] = field(
        factory=dict,
        kw_only=True,
        hash=False,
        validator=deep_mapping(in_(SAMPLED), instance_of((int, float))),
    )
    """What its publisher recommends, by the names of `Sampling`'s fields."""
    checked: bool = field(default=False, kw_only=True)
    """Whether the file is known to have that name in the repository."""
    remote_file: str = field(default="", kw_only=True)
    family: str = field(default="", kw_only=True)
    """For a model that comes as safetensors, how to convert it: `granite` or `smollm`."""

    @property
    def commercial(self) -> bool:
        return self.licence not in _NON_COMMERCIAL


def _model(
    name: str, source: str, role: str, gb: float, billions: float, kib: float, **rest: Any
) -> CatalogModel:
    repository, _, file = source.rpartition("/")
    sizes = {"size": gb * 1e9, "parameters": billions * 1e9, "bytes_per_token": kib * 1024}
    facts: dict[str, Any] = {key: round(value) for key, value in sizes.items()}
    return CatalogModel(name, repository, file, role=role, checked=True, **facts, **rest)


def _unsloth(title: str, quant: str, *numbers: float, **rest: Any) -> CatalogModel:
    source = f"unsloth/{title}-GGUF/{title}-{quant}.gguf"
    name = rest.pop("name", title.lower().removesuffix("-it"))
    return _model(name, source, "chat", *numbers, **{"context": 262_144, **rest})


def _qwen(size: str, *numbers: float, licence: str = APACHE) -> CatalogModel:
    name = f"qwen2.5-coder-{size.lower()}-instruct"
    source = f"Qwen/Qwen2.5-Coder-{size}-Instruct-GGUF/{name}-q4_k_m.gguf"
    return _model(name, source, "chat", *numbers, licence=licence, sampling=_QWEN_CODER)


def _base(size: str, *numbers: float, licence: str = APACHE) -> CatalogModel:
    name = f"qwen2.5-coder-{size.lower()}"
    source = f"ggml-org/Qwen2.5-Coder-{size}-Q8_0-GGUF/{name}-q8_0.gguf"
    return _model(f"{name}-base", source, "completion", *numbers, licence=licence)


def _smollm(size: str, *numbers: float) -> CatalogModel:
    name = f"smollm2-{size.lower()}-instruct"
    source = f"HuggingFaceTB/SmolLM2-{size}-Instruct/{name}-q8_0.gguf"
    return _model(name, source, "chat", *numbers, family="smollm", context=8192)


_QWEN_CODER = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "repeat_penalty": 1.05}
_QWEN_FOR_CODE = {"temperature": 0.6, "top_p": 0.95, "top_k": 20}
_GEMMA = {"temperature": 1.0, "top_p": 0.95, "top_k": 64}

# The numbers are gigabytes on disk, billions of weights, and kibibytes for a token of context.
# fmt: off
CATALOG = (
    STARTER := _model("granite-4.0-350m",
             "ibm-granite/granite-4.0-350m/granite-4.0-350m-q8_0.gguf",
             "chat", 0.378, 0.352, 28, family="granite", sampling={"temperature": 0.0}),
    SMALL_DEFAULT := _qwen("1.5B", 1.12, 1.54, 28),
    _qwen("3B", 2.10, 3.09, 36, licence=_QWEN_RESEARCH),
    _qwen("7B", 4.68, 7.62, 56),
    _unsloth("Qwen3.5-2B", "Q4_K_M", 1.28, 1.9, 12, sampling=_QWEN_FOR_CODE),
    MEDIUM_DEFAULT := _unsloth("Qwen3.5-4B", "Q4_K_M", 2.74, 4.2, 32, sampling=_QWEN_FOR_CODE),
    LARGE_DEFAULT := _unsloth("Qwen3.5-9B", "Q4_K_M", 5.68, 9.0, 32, sampling=_QWEN_FOR_CODE),
    _unsloth("Qwen3.6-27B", "Q4_K_M", 16.8, 26.9, 64, sampling=_QWEN_FOR_CODE),
    BEST_SPARSE := _unsloth("Qwen3.6-35B-A3B", "UD-Q4_K_M", 22.1, 34.7, 20,
             sampling=_QWEN_FOR_CODE),
    BEST_DENSE := _unsloth("Qwen3.8-27B", "UD-Q4_K_M", 16.5, 27.0, 64),
    _unsloth("Qwen3-Coder-30B-A3B-Instruct", "Q4_K_M", 18.6, 30.5, 96, sampling=_QWEN_CODER),
    _unsloth("gemma-4-E4B-it", "Q4_K_M", 4.98, 7.5, 16, context=131_072, sampling=_GEMMA),
    _unsloth("gemma-4-26B-A4B-it", "UD-Q4_K_M", 16.9, 25.2, 20, sampling=_GEMMA),
    _model("gpt-oss-20b", "ggml-org/gpt-oss-20b-GGUF/gpt-oss-20b-MXFP4.gguf",
             "chat", 12.1, 20.9, 24, context=131_072, sampling={"temperature": 1.0}),
    _unsloth("Devstral-Small-2-24B-Instruct-2512", "Q4_K_M", 14.3, 23.6, 160,
             name="devstral-small-2-24b", sampling={"temperature": 0.15}),
    _smollm("1.7B", 1.82, 1.71, 192),
    _smollm("360M", 0.386, 0.362, 40),
    _smollm("135M", 0.145, 0.135, 22.5),
    SMALL_COMPLETION := _base("1.5B", 1.65, 1.54, 28),
    _base("3B", 3.29, 3.09, 36, licence=_QWEN_RESEARCH),
    LARGE_COMPLETION := _base("7B", 8.10, 7.62, 56),
    # This file may have no chat template.
    _model("codestral-22b", "bartowski/Codestral-22B-v0.1-GGUF/Codestral-22B-v0.1-Q4_K_M.gguf",
             "completion", 13.3, 22.2, 224, licence="MNPL"),
    SMALL_NEXT_EDIT := _model("sweep-next-edit-1.5b",
             "sweepai/sweep-next-edit-1.5B/sweep-next-edit-1.5b.q8_0.v2.gguf",
             "nextEdit", 1.54, 1.45, 28, context=8192),
    LARGE_NEXT_EDIT := _model("zeta-2",
             "bartowski/zed-industries_zeta-2-GGUF/zed-industries_zeta-2-Q4_K_M.gguf",
             "nextEdit", 5.2, 8.25, 128),
    _model("zeta-2.1", "mradermacher/zeta-2.1-GGUF/zeta-2.1.Q4_K_M.gguf",
             "nextEdit", 5.07, 8.25, 128),
)
# fmt: on


def models(onyx: Onyx) -> list[CatalogModel]:
    """Onyx's own, and then those of other plugins."""
    found = list(CATALOG)
    for model in (model for some in onyx.collect("register_models") for model in some):
        taken = {text.lower() for other in found for text in (other.name, other.file)}
        if isinstance(model, CatalogModel) and not taken & {model.name.lower(), model.file.lower()}:
            found.append(model)
        else:
            logging.getLogger(__name__).warning("Left out of the catalog: %r", model)
    return found


def find(onyx: Onyx, name: str) -> CatalogModel | None:
    """By name, with or without `-instruct`, or by repository or file, in any letter case."""
    for model in models(onyx):
        own = model.name.lower()
        others = (own.removesuffix("-instruct"), model.repository, name_of(model.file))
        if name.lower() in (own, *map(str.lower, others)):
            return model
    return None


def download_size(model: CatalogModel) -> int:
    """A model that Onyx converts is fetched as 16-bit weights, and stored at half that."""
    return 2 * model.parameters if model.family else model.size


def is_light(parameters: int | None) -> bool:
    return 0 < (parameters or 0) <= _MOST_LIGHT_WEIGHTS


def parts_of(file: str) -> list[str]:
    """A large model comes as `NAME-00001-of-00003.gguf` and so on. The engine takes the first."""
    if not (part := _PART.fullmatch(file)):
        return [file]
    start, _, count, suffix = part.groups()
    return [f"{start}-{n:05}-of-{count}{suffix}" for n in range(1, int(count) + 1)] or [file]


def name_of(file: str) -> str:
    return part[1] if (part := _PART.fullmatch(file)) else re.sub(r"(?i)\.gguf$", "", file)
