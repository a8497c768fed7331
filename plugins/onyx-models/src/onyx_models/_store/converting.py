"""Converts SmolLM2 from its publisher's BF16 safetensors to a Q8_0 GGUF, with numpy alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from onyx_kernel import OnyxError

SOURCE_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_Weights = NDArray[np.float32]


def convert(source: Path, target: Path, name: str, report: Callable[[int, int], None]) -> None:
    writer = gguf.GGUFWriter(target, "llama")
    try:
        config, tokenizer_config, tokenizer = (
            json.loads((source / file).read_bytes()) for file in SOURCE_FILES[:3]
        )
        writer.add_name(name)
        _add_shape(writer, config)
        _add_vocabulary(writer, config, tokenizer)
        writer.add_chat_template(tokenizer_config["chat_template"])
        _add_tensors(writer, config, _tensors(source / SOURCE_FILES[3], report))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (LookupError, ValueError) as error:
        raise OnyxError(f"Could not convert the files in {source}: {error!r}") from error
    finally:
        writer.close()


def interleaved(weights: _Weights, heads: int) -> _Weights:
    """Rotary embeddings pair row i of a head with row i + half; llama.cpp pairs neighbours."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], source: dict[str, Any]
) -> None:
    vocabulary, merges = source["model"]["vocab"], source["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    control = {token["content"] for token in source["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensors(
    writer: gguf.GGUFWriter, config: dict[str, Any], tensors: Iterator[tuple[str, _Weights]]
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for source_name, weights in tensors:
        layer = source_name.removesuffix(".weight")
        if heads := rotated.get(layer.rpartition(".")[2]):
            weights = interleaved(weights, heads)
        if weights.ndim == 1:
            writer.add_tensor(f"{names[layer]}.weight", weights)
        else:
            quantized = gguf.quants.quantize(weights, _Q8_0)
            writer.add_tensor(f"{names[layer]}.weight", quantized, raw_dtype=_Q8_0)


def _tensors(path: Path, report: Callable[[int, int], None]) -> Iterator[tuple[str, _Weights]]:
    """Reads safetensors directly, because numpy has no BF16 type for the usual loader to return."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(bytes(data[:8]), "little")
    header = json.loads(bytes(data[8:start]))
    header.pop("__metadata__", None)
    for done, (name, tensor) in enumerate(header.items()):
        report(done, len(header))
        if tensor["dtype"] != "BF16":
            raise ValueError(f"{name} is {tensor['dtype']}, not BF16")
        first, last = tensor["data_offsets"]
        high_halves = np.asarray(data[start + first : start + last]).view("<u2").astype(np.uint32)
        yield name, (high_halves << 16).view(np.float32).reshape(tensor["shape"])
