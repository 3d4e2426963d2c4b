#!/usr/bin/env python3
"""Measures the most memory that distract takes to load a model of over a billion parameters from bf16 and from f16.

The model has the sizes of Llama 3.2 1B and made-up weights. It needs 3 GB of disk and 7 GB of memory, on Linux.
"""

import argparse
import json
import math
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

TOKENIZER = Path(__file__).resolve().parents[2] / "crates/backends/models/fixtures/llama"
WIDTH = 2048
INNER_WIDTH = 8192
KEYS_WIDTH = 512
VOCABULARY = 128_256
LAYERS = 16
CONFIG = {
    "model_type": "llama",
    "vocab_size": VOCABULARY,
    "hidden_size": WIDTH,
    "intermediate_size": INNER_WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": True,
}
# Two bytes that are a small number in both types.
VALUE = b"\x11\x2c"


def shapes() -> dict[str, list[int]]:
    layer = {
        "input_layernorm": [WIDTH],
        "post_attention_layernorm": [WIDTH],
        "self_attn.q_proj": [WIDTH, WIDTH],
        "self_attn.k_proj": [KEYS_WIDTH, WIDTH],
        "self_attn.v_proj": [KEYS_WIDTH, WIDTH],
        "self_attn.o_proj": [WIDTH, WIDTH],
        "mlp.gate_proj": [INNER_WIDTH, WIDTH],
        "mlp.up_proj": [INNER_WIDTH, WIDTH],
        "mlp.down_proj": [WIDTH, INNER_WIDTH],
    }
    parts = {"embed_tokens": [VOCABULARY, WIDTH], "norm": [WIDTH]}
    parts |= {f"layers.{index}.{name}": shape for index in range(LAYERS) for name, shape in layer.items()}
    return {f"model.{name}.weight": shape for name, shape in parts.items()}


def write_weights(path: Path, dtype: str) -> None:
    """Row by row, because a child's peak memory starts from its parent's."""
    header = {}
    end = 0
    for name, shape in shapes().items():
        start = end
        end += len(VALUE) * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    row = VALUE * WIDTH
    with path.open("wb", buffering=1 << 22) as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(row for _ in range(end // len(row)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--distract", default="distract", help="the program")
    parser.add_argument("--threads", type=int, default=16, help="layers are loaded side by side")
    options = parser.parse_args()
    parameters = sum(map(math.prod, shapes().values()))
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "config.json").write_text(json.dumps(CONFIG))
        command = [options.distract, "serve", f"--model={folder}", f"--jobs={options.threads}"]
        command += ["--set=model.task=completion", f"--set=model.tokenizer={TOKENIZER}"]
        for dtype in ("BF16", "F16"):
            write_weights(Path(folder) / "model.safetensors", dtype)
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                sys.exit("distract could not load the model")
            peak = usage.ru_maxrss * 1024
            ratio = peak / (4 * parameters)
            print(
                f"{dtype}: {parameters / 1e9:.2f} billion parameters, {peak / 1e9:.2f} GB, {ratio:.2f} times their f32"
            )


if __name__ == "__main__":
    main()
