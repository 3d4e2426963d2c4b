"""The least time that an encoder's job can take: its necessary arithmetic, at the machine's best rate."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers


def operations(model: str, inputs: list[tuple[str, ...]]) -> float:
    """Of the matrix products. The last layer needs keys and values for every subword, and the rest for one."""
    config, tokenizer = (auto.from_pretrained(model) for auto in (transformers.AutoConfig, transformers.AutoTokenizer))
    width, total = config.hidden_size, 0
    for texts in inputs:
        length = len(tokenizer(*texts)["input_ids"])
        computed = (config.num_hidden_layers - 1) * length + 1
        total += config.num_hidden_layers * length * 2 * width**2
        total += computed * 2 * width * (width + config.intermediate_size + length)
    return 2.0 * total


def best_rate() -> float:
    """Operations a second, in the fastest of many large products with NumPy's BLAS and with PyTorch's."""

    def seconds(product: Callable[[], Any]) -> float:
        start = time.perf_counter()
        product()
        return time.perf_counter() - start

    rates = []
    for size in (1536, 3072):
        left, right, out = np.random.default_rng(0).random((3, size, size), np.float32)
        tensors = [torch.from_numpy(matrix) for matrix in (left, right, out)]
        for product in (partial(np.matmul, left, right, out=out), partial(torch.mm, *tensors[:2], out=tensors[2])):
            rates.append(2 * size**3 / min(seconds(product) for _ in range(5)))
    return max(rates)
