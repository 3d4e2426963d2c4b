#!/usr/bin/env python3
"""Any transformers sequence classifier, or a PEFT adapter of one, as a distract model, in fp32.

[model]
command = ["python3", "scripts/adapters/transformers_model.py", "FOLDER_OR_HUB_ID"]
"""

import argparse
from collections.abc import Iterable
from typing import Any

from classifier import Batch, Classifier, add_arguments, digest

# Layers that base models bring, and that fine-tuning saves whether or not they are used.
PRETRAINING = ["pooler", "lm_head", "cls", "vocab_transform", "vocab_layer_norm", "vocab_projector"]
PRETRAINING += ["discriminator_predictions", "lm_predictions", "mask_predictions", "embed_out"]
# The causal masks that older files hold.
MASKS = (".attn.bias", ".attention.bias", ".masked_bias", ".causal_mask")


def check_loading(source: str, model: Any, missing: Iterable[str], unexpected: Iterable[str]) -> list[str]:
    """Refuses weights that do not fit the model, and gives a warning for any others that it does not use."""
    if names := sorted(missing):
        raise SystemExit(f"{source} lacks {', '.join(names)}, which would be random; fine-tune it first")
    unused = sorted(name for name in unexpected if not name.endswith(MASKS) and not {*name.split(".")} & {*PRETRAINING})
    stacks = tuple(f"{name}." for name, part in model.named_modules() if type(part).__name__ == "ModuleList")
    if inside := [name for name in unused if name.startswith(stacks)]:
        raise SystemExit(
            f"the weights hold {len(inside)} encoder tensors that the config has no place for, such as {inside[0]}; "
            "put the config that they were trained with beside them"
        )
    if not unused:
        return []
    layers = ", ".join(sorted({name.rpartition(".")[0] or name for name in unused}))
    return [
        f"{len(unused)} tensors are not used, those of {layers}; if your model computes with them, these scores are "
        "not its own, so prove the load with infer.reference"
    ]


def load_whole(source: str, revision: str, **settings: Any) -> tuple[Any, dict[str, Any]]:
    """The model in fp32, and transformers' account of the tensors that were missing or unexpected."""
    from transformers import AutoModelForSequenceClassification

    return AutoModelForSequenceClassification.from_pretrained(
        source, revision=revision, dtype="float32", output_loading_info=True, **settings
    )


def load_adapter(source: str, revision: str) -> tuple[Any, dict[str, Any]]:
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
    base, loading = load_whole(config.base_model_name_or_path, config.revision or "main", **settings)
    loading["missing_keys"] = set(loading["missing_keys"]) - set(saved)
    if config.task_type == "SEQ_CLS":
        # The base's config names the class that the base was saved from, whose head the adapter replaces.
        base.config.architectures = [type(base).__name__]
    return peft.PeftModel.from_pretrained(base, source, revision=revision).merge_and_unload(), loading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a folder or a Hugging Face id")
    parser.add_argument("--revision", default="main", help="a branch, tag or commit of a Hugging Face id")
    parser.add_argument("--tokenizer", help="default: the model's own")
    parser.add_argument("--device", default="cpu")
    add_arguments(parser)
    arguments = parser.parse_args()

    import torch
    from transformers import AutoTokenizer
    from transformers.utils import find_adapter_config_file, has_file

    is_adapter = find_adapter_config_file(arguments.model, revision=arguments.revision) is not None
    model, loading = (load_adapter if is_adapter else load_whole)(arguments.model, arguments.revision)
    warnings = check_loading(arguments.model, model, loading["missing_keys"], loading["unexpected_keys"])
    model.eval()
    weights = digest(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    model.to(arguments.device)

    @torch.inference_mode()
    def forward(batch: Batch) -> list[list[float]]:
        inputs = {name: torch.from_numpy(values).to(arguments.device) for name, values in batch.items()}
        return model(**inputs).logits.tolist()

    if arguments.tokenizer:
        tokenizer = AutoTokenizer.from_pretrained(arguments.tokenizer)
    elif is_adapter and not has_file(arguments.model, "tokenizer_config.json", revision=arguments.revision):
        tokenizer = AutoTokenizer.from_pretrained(model.name_or_path)
    else:
        tokenizer = AutoTokenizer.from_pretrained(arguments.model, revision=arguments.revision)
    Classifier(forward, tokenizer, model.config, arguments).serve(weights, warnings)


if __name__ == "__main__":
    main()
