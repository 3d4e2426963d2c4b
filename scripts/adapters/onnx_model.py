#!/usr/bin/env python3
"""A sequence classifier exported to ONNX as a distract model. Its first output must be the logits.

[model]
command = ["python3", "scripts/adapters/onnx_model.py", "model.onnx", "--tokenizer", "FOLDER_OR_HUB_ID"]
tokenizer = "FOLDER_OR_HUB_ID"
"""

import argparse
from pathlib import Path

from classifier import Batch, Classifier, add_arguments, digest, load_tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, help="the .onnx file")
    parser.add_argument("--tokenizer", help="where the tokenizer and config.json are; default: beside the file")
    add_arguments(parser)
    arguments = parser.parse_args()

    import numpy
    import onnxruntime
    from transformers import AutoConfig

    session = onnxruntime.InferenceSession(arguments.model, providers=["CPUExecutionProvider"])
    types = {item.name: "int32" if "int32" in item.type else "int64" for item in session.get_inputs()}

    def forward(batch: Batch) -> list[list[float]]:
        batch.setdefault("token_type_ids", numpy.zeros_like(batch["input_ids"]))
        return session.run(None, {name: batch[name].astype(kind) for name, kind in types.items()})[0].tolist()

    # A large model keeps its weights in files beside the graph, whose names start with the graph's.
    files = sorted(path for path in arguments.model.parent.iterdir() if path.name.startswith(arguments.model.name))
    source = arguments.tokenizer or str(arguments.model.parent)
    # The graph holds all that the model computes, so any code of its own is not missed.
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    classifier = Classifier(forward, load_tokenizer(source, "main", config, arguments), config, arguments)
    classifier.serve(digest(path.read_bytes() for path in files))


if __name__ == "__main__":
    main()
