"""Saves SmolLM2 as a GGUF file for llama.cpp, with the same weights in fp32.

usage: export_gguf.py HUB_ID_OR_FOLDER FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import deserialize


def as_fp32(tensor: dict[str, Any]) -> NDArray[np.float32]:
    """NumPy has no bf16, which is the upper half of an fp32."""
    assert tensor["dtype"] == "BF16", tensor["dtype"]
    halves = np.frombuffer(tensor["data"], dtype=np.uint16).reshape(tensor["shape"])
    return (halves.astype(np.uint32) << 16).view(np.float32)


def interleaved(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """RoPE pairs a head's row i with row i + half in transformers, and neighbouring rows in llama.cpp."""
    rows_by_half = np.arange(len(weight)).reshape(heads, 2, -1)
    return weight[rows_by_half.transpose(0, 2, 1).ravel()]


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    saved = json.loads((folder / "tokenizer.json").read_text())
    subwords = sorted(saved["model"]["vocab"], key=saved["model"]["vocab"].get)
    special = {token["content"] for token in saved["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(subwords)
    writer.add_token_types([gguf.TokenType.CONTROL if word in special else gguf.TokenType.NORMAL for word in subwords])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def main(source: str, path: str) -> None:
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    folder = Path(source if Path(source).is_dir() else snapshot_download(source, allow_patterns=files))
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in sorted(deserialize((folder / "model.safetensors").read_bytes())):
        weight = as_fp32(tensor)
        if name.endswith("q_proj.weight"):
            weight = interleaved(weight, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            weight = interleaved(weight, config["num_key_value_heads"])
        writer.add_tensor(f"{names.get_name(name.removesuffix('.weight'))}.weight", weight)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
