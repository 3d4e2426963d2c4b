"""The classifiers that retrain.py can train. Each reads one program, or two, and saves itself as it was loaded."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, RobertaConfig, RobertaModel

Texts = tuple[str, ...]


class Network(torch.nn.Module):
    def encode(self, texts: Texts) -> Any:
        """One example's subwords, cut to the window."""
        raise NotImplementedError

    def forward(self, examples: list[Any]) -> torch.Tensor:
        """A row of logits for each encoded example."""
        raise NotImplementedError

    def save(self, path: Path) -> None:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Pretrained(Network):
    """A folder or a Hugging Face id that transformers loads as a classifier. A second text comes first, as a query."""

    def __init__(self, source: str, tokenizer: str | None, max_length: int | None) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(tokenizer or source)
        self.model, loading = AutoModelForSequenceClassification.from_pretrained(source, output_loading_info=True)
        if loading["missing_keys"]:
            raise SystemExit(f"{source} lacks {sorted(loading['missing_keys'])[0]}, so it is no trained classifier")
        if self.model.config.num_labels < 2 or self.model.config.problem_type == "multi_label_classification":
            raise SystemExit(f"{source} does not choose one of several classes, which is all that can be retrained")
        self.max_length = max_length

    def encode(self, texts: Texts) -> Any:
        return self.tokenizer(*reversed(texts), truncation=True, max_length=self.max_length)

    def forward(self, examples: list[Any]) -> torch.Tensor:
        return self.model(**self.tokenizer.pad(examples, return_tensors="pt").to(self.device)).logits

    def save(self, path: Path) -> None:
        self.model.save_pretrained(path)
        self.tokenizer.save_pretrained(path)


class Compressor(Network):
    """A bare state dict of one of the published 3 MB models, read as distract's preset of that name reads it."""

    PREFIXES = {
        "compressor-defect": ("encoder.roberta.", "encoder.classifier."),
        "compressor-clone": ("encoder.", "classifier."),
    }
    WINDOW = 400
    ATTENTION_HEADS = 8

    def __init__(self, source: str, tokenizer: str, preset: str) -> None:
        super().__init__()
        self.tokenizer = Tokenizer.from_file(tokenizer)
        self.tensors = torch.load(source, map_location="cpu", weights_only=True)
        body, head = self.PREFIXES[preset]
        vocabulary, width = self.tensors[body + "embeddings.word_embeddings.weight"].shape
        config = RobertaConfig(
            vocab_size=vocabulary,
            hidden_size=width,
            num_hidden_layers=sum(name.endswith("self.query.weight") for name in self.tensors),
            num_attention_heads=self.ATTENTION_HEADS,
            intermediate_size=len(self.tensors[body + "encoder.layer.0.intermediate.dense.bias"]),
            max_position_embeddings=len(self.tensors[body + "embeddings.position_embeddings.weight"]),
            type_vocab_size=1,
            layer_norm_eps=1e-5,
        )
        self.body = RobertaModel(config, add_pooling_layer=False)
        shapes = {name: self.tensors[f"{head}{name}.weight"].T.shape for name in ("dense", "out_proj")}
        self.head = torch.nn.ModuleDict({name: torch.nn.Linear(*shape) for name, shape in shapes.items()})
        self.parts = {body: self.body, head: self.head}
        for prefix, part in self.parts.items():
            part.load_state_dict({name: self.tensors[prefix + name] for name in part.state_dict()})

    def encode(self, texts: Texts) -> Any:
        config = self.body.config
        subwords = [self.tokenizer.encode(" ".join(text.split())).ids[: self.WINDOW - 2] for text in texts]
        return [torch.tensor([config.bos_token_id, *own, config.eos_token_id]) for own in subwords]

    def forward(self, examples: list[Any]) -> torch.Tensor:
        padding = self.body.config.pad_token_id
        programs = [program for example in examples for program in example]
        ids = torch.nn.utils.rnn.pad_sequence(programs, batch_first=True, padding_value=padding).to(self.device)
        vectors = self.body(ids, attention_mask=ids != padding).last_hidden_state[:, 0]
        return self.head["out_proj"](self.head["dense"](vectors.reshape(len(examples), -1)).tanh())

    def save(self, path: Path) -> None:
        tensors = dict(self.tensors)
        for prefix, part in self.parts.items():
            tensors.update({prefix + name: tensor.cpu() for name, tensor in part.state_dict().items()})
        torch.save(tensors, path)
