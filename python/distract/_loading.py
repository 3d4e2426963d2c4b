"""Whether a transformers model in memory is the one that its checkpoint holds.

`from_pretrained` invents the layers that a checkpoint lacks and drops those that it has no place for, and keeps no
note of either. Both are as they should be if the model has been trained since, so only what training would have
changed is held against it.
"""

import zipfile
from pathlib import Path
from typing import Any

from distract.errors import ManifestError

# Heads for pre-training, a pooler that some classifiers pass by, and constants that old releases saved.
_NEVER_READ = ("lm_head.", "cls.", "pooler.", "position_ids", "masked_bias", "attn.bias", "inv_freq")


def check_loaded_whole(network: Any) -> None:
    import torch

    # An adapter's tensors lie elsewhere, under other names.
    saved = {} if hasattr(network, "peft_config") else _saved_tensors(network)
    if not saved:
        return
    own = {_short(name, network): tensor for name, tensor in network.state_dict().items() if not tensor.is_meta}
    absent = {name for name, tensor in own.items() if name not in saved or saved[name].shape != tensor.shape}
    linear = (_short(name, network) for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear))
    # A new bias is all zeros until its first step of training.
    untrained = [name for name in linear if f"{name}.bias" in absent and not own[f"{name}.bias"].any()]
    if untrained:
        raise ManifestError(
            f"the model's layers {_some(untrained)} are not in {network.name_or_path}, and are still as they were "
            "newly initialised, so its scores are random; train it, or load a fine-tuned checkpoint with the class "
            "that saved it"
        )
    unused = [name for name in saved if name not in own and not any(part in name for part in _NEVER_READ)]
    if unused and not absent and all(torch.equal(saved[name].to(own[name].dtype), own[name].cpu()) for name in own):
        raise ManifestError(
            f"the model leaves out the tensors {_some(unused)} of {network.name_or_path}, so it is not the network "
            "that was trained; load it with the class that saved it, and pass a function that calls that"
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (", …" if len(names) > 3 else "")


def _short(name: str, network: Any) -> str:
    """A checkpoint may or may not have the network under a prefix, and compiling adds another."""
    return name.removeprefix("_orig_mod.").removeprefix(f"{network.base_model_prefix}.")


def _saved_tensors(network: Any) -> dict[str, Any]:
    """They are mapped, and not read. Empty if the model came from no files, or they are gone."""
    import huggingface_hub
    import safetensors.torch
    import torch

    source = getattr(network, "name_or_path", "")
    folder = Path(source)
    if not source or not folder.is_dir():
        try:
            commit = getattr(network.config, "_commit_hash", None)
            config = huggingface_hub.try_to_load_from_cache(source, "config.json", revision=commit)
        except ValueError:
            return {}
        if not isinstance(config, str):
            return {}
        folder = Path(config).parent
    tensors: dict[str, Any] = {}
    for file in [*folder.glob("model.safetensors"), *folder.glob("model-*-of-*.safetensors")]:
        tensors |= safetensors.torch.load_file(file)
    for file in [] if tensors else folder.glob("pytorch_model*.bin"):
        tensors |= torch.load(file, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
    return {_short(name, network): tensor for name, tensor in tensors.items()}
