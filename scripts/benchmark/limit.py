"""The least time that an encoder's job can take: its necessary arithmetic, at the machine's best rate."""

import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
import transformers


def operations(model: str, samples: list[dict[str, Any]]) -> float:
    """Of the matrix products. The last layer needs keys and values for every subword, and the rest for one."""
    config, tokenizer = (auto.from_pretrained(model) for auto in (transformers.AutoConfig, transformers.AutoTokenizer))
    width = config.hidden_size
    total = 0
    inputs = [(*filter(None, [each["query"]]), asked["code"]) for each in samples for asked in each["questions"]]
    for texts in inputs:
        length = len(tokenizer(*texts)["input_ids"])
        computed = (config.num_hidden_layers - 1) * length + 1
        total += config.num_hidden_layers * length * 2 * width**2
        total += computed * 2 * width * (width + config.intermediate_size + length)
    return 2.0 * total


def onnx_product(left: np.ndarray, right: np.ndarray, threads: int) -> Callable[[], Any]:
    """With `right` as a weight, which is packed once."""
    given, result = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, left.shape) for name in "xy")
    nodes = [onnx.helper.make_node("MatMul", ["x", "w"], ["y"])]
    weights = [onnx.numpy_helper.from_array(right, "w")]
    graph = onnx.helper.make_graph(nodes, "product", [given], [result], weights)
    model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return partial(onnxruntime.InferenceSession(model.SerializeToString(), options).run, None, {"x": left})


class Rate(NamedTuple):
    operations_per_second: float
    kernel: str


def best_rate(threads: int) -> Rate:
    """That of the fastest of many products."""

    def seconds(product: Callable[[], Any]) -> float:
        start = time.perf_counter()
        product()
        return time.perf_counter() - start

    ours = Path(os.environ["DISTRACT_EXAMPLES"], "product_rate")
    printed = subprocess.check_output(ours, env=os.environ | {"RAYON_NUM_THREADS": str(threads)})
    rates = [Rate(float(printed), "distract")]
    for size in (1536, 3072):
        left, right, out = np.random.default_rng(0).random((3, size, size), np.float32)
        tensors = [torch.from_numpy(matrix) for matrix in (left, right, out)]
        products: dict[str, Callable[[], Any]] = {
            "NumPy": partial(np.matmul, left, right, out=out),
            "PyTorch": partial(torch.mm, *tensors[:2], out=tensors[2]),
            "ONNX Runtime": onnx_product(left, right, threads),
        }
        for kernel, product in products.items():
            fastest = min(seconds(product) for _ in range(5))
            rates.append(Rate(2 * size**3 / fastest, kernel))
    return max(rates)
