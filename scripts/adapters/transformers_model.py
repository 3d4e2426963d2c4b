#!/usr/bin/env python3
"""Any transformers sequence classifier, or a PEFT adapter of one, as a distract model, in fp32.

[model]
command = ["python3", "scripts/adapters/transformers_model.py", "FOLDER_OR_HUB_ID"]
tokenizer = "FOLDER_OR_HUB_ID"
"""

import argparse
from typing import Any

import doubts
from classifier import Batch, Classifier, add_arguments, digest, load_tokenizer


def load_whole(
    source: str, revision: str, arguments: argparse.Namespace, **settings: Any
) -> tuple[Any, dict[str, Any]]:
    """The model in fp32, and transformers' account of the tensors that were missing or unexpected."""
    from transformers import AutoModelForSequenceClassification, PretrainedConfig

    saved, _ = PretrainedConfig.get_config_dict(source, revision=revision)
    doubts.check_no_own_code("config.json", saved.get("auto_map"), arguments)
    return AutoModelForSequenceClassification.from_pretrained(
        source, revision=revision, dtype="float32", output_loading_info=True, trust_remote_code=False, **settings
    )


def load_adapter(source: str, revision: str, arguments: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """The same for a PEFT adapter, whose base model is taken from the place that its config names."""
    import peft

    config = peft.PeftConfig.from_pretrained(source, revision=revision)
    # Such a head has the names and the shape of a sequence classifier's, and so would load as one.
    if config.task_type in ("TOKEN_CLS", "QUESTION_ANS"):
        raise SystemExit(f"{source} was trained for {config.task_type}, whose head does not label a whole input")
    if not config.base_model_name_or_path:
        raise SystemExit(f"{source} does not name its base model; set base_model_name_or_path in adapter_config.json")
    saved = peft.load_peft_weights(source, device="cpu", revision=revision)
    saved = {name.removeprefix("base_model.model."): tensor for name, tensor in saved.items()}
    # Only the head's last layer says how many classes there are.
    last_layers = [name for name in saved if name.endswith(("out_proj.weight", "classifier.weight", "score.weight"))]
    settings = {"num_labels": min(len(saved[name]) for name in last_layers)} if last_layers else {}
    base, loading = load_whole(config.base_model_name_or_path, config.revision or "main", arguments, **settings)
    loading["missing_keys"] = set(loading["missing_keys"]) - set(saved)
    if config.task_type == "SEQ_CLS":
        # The base's config names the class that the base was saved from, whose head the adapter replaces.
        base.config.architectures = [type(base).__name__]
    model = peft.PeftModel.from_pretrained(base, source, revision=revision)
    layers = [layer for layer in model.modules() if "default" in getattr(layer, "lora_A", ())]
    if arguments.lora_merged is None:
        doubts.check_not_merged(layers)
    elif arguments.lora_merged == "true":
        # PEFT's unload() would drop the adapter's head too.
        for layer in layers:
            layer.scaling["default"] = 0.0
    return model.merge_and_unload(), loading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a folder or a Hugging Face id")
    parser.add_argument("--revision", default="main", help="a branch, tag or commit of a Hugging Face id")
    parser.add_argument("--tokenizer", help="default: the model's own")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--unused", action="append", default=[], help="a layer that served only in training")
    parser.add_argument("--lora-merged", choices=["true", "false"], help="whether the base holds the LoRA already")
    add_arguments(parser)
    arguments = parser.parse_args()

    import torch
    from transformers.utils import find_adapter_config_file, has_file

    is_adapter = find_adapter_config_file(arguments.model, revision=arguments.revision) is not None
    model, loading = (load_adapter if is_adapter else load_whole)(arguments.model, arguments.revision, arguments)
    doubts.check_tensors(model, loading["missing_keys"], loading["unexpected_keys"], arguments.unused)
    model.eval()
    weights = digest(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    model.to(arguments.device)

    @torch.inference_mode()
    def forward(batch: Batch) -> list[list[float]]:
        inputs = {name: torch.from_numpy(values).to(arguments.device) for name, values in batch.items()}
        return model(**inputs).logits.tolist()

    if arguments.tokenizer:
        source, revision = arguments.tokenizer, "main"
    elif is_adapter and not has_file(arguments.model, "tokenizer_config.json", revision=arguments.revision):
        source, revision = model.name_or_path, "main"
    else:
        source, revision = arguments.model, arguments.revision
    classifier = Classifier(forward, load_tokenizer(source, revision, model.config, arguments), model.config, arguments)
    doubts.check_class(model, arguments)
    classifier.serve(weights)


if __name__ == "__main__":
    main()
