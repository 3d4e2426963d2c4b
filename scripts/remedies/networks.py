"""The classifiers that retrain.py can train. Each reads one program, or two, and saves itself as it was loaded."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, RobertaConfig, RobertaModel

Texts = tuple[str, ...]
REPOSITORY = Path(__file__).resolve().parents[2]


class Network(torch.nn.Module):
    def encode(self, examples: list[Texts]) -> list[Any]:
        """Each example's subwords, cut to the window."""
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

    def encode(self, examples: list[Texts]) -> list[Any]:
        return [self.tokenizer(*reversed(texts), truncation=True, max_length=self.max_length) for texts in examples]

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
    PROGRAMS_TOGETHER = 8
    """On a CPU, which pays for padding in full."""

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
            # With it, PyTorch has no fused attention for a CPU. The other dropout stays.
            attention_probs_dropout_prob=0.0,
        )
        self.body = RobertaModel(config, add_pooling_layer=False)
        shapes = {name: self.tensors[f"{head}{name}.weight"].T.shape for name in ("dense", "out_proj")}
        self.head = torch.nn.ModuleDict({name: torch.nn.Linear(*shape) for name, shape in shapes.items()})
        self.parts = {body: self.body, head: self.head}
        for prefix, part in self.parts.items():
            part.load_state_dict({name: self.tensors[prefix + name] for name in part.state_dict()})

    def encode(self, examples: list[Texts]) -> list[Any]:
        def ids(text: str) -> torch.Tensor:
            subwords = self.tokenizer.encode(" ".join(text.split())).ids[: self.WINDOW - 2]
            return torch.tensor([self.body.config.bos_token_id, *subwords, self.body.config.eos_token_id])

        return [[ids(text) for text in texts] for texts in examples]

    def first_rows(self, programs: list[torch.Tensor]) -> torch.Tensor:
        padding = self.body.config.pad_token_id
        ids = torch.nn.utils.rnn.pad_sequence(programs, batch_first=True, padding_value=padding).to(self.device)
        return self.body(ids, attention_mask=ids != padding).last_hidden_state[:, 0]

    def forward(self, examples: list[Any]) -> torch.Tensor:
        programs = [program for example in examples for program in example]
        by_length = torch.tensor([len(program) for program in programs], device="cpu").argsort(stable=True)
        groups = by_length.split(self.PROGRAMS_TOGETHER if self.device.type == "cpu" else len(programs))
        vectors = torch.cat([self.first_rows([programs[index] for index in group]) for group in groups])
        vectors = vectors[by_length.argsort()]
        return self.head["out_proj"](self.head["dense"](vectors.reshape(len(examples), -1)).tanh())

    def save(self, path: Path) -> None:
        tensors = dict(self.tensors)
        for prefix, part in self.parts.items():
            tensors.update({prefix + name: tensor.cpu() for name, tensor in part.state_dict().items()})
        torch.save(tensors, path)


class Convolution(Network):
    """The built-in vuln-cnn. As in scripts/train, which defines it, the Rust featuriser encodes its programs."""

    SOURCE = "builtin:vuln-cnn"
    FOLDER = REPOSITORY / "crates/backends/models/weights/vuln-cnn"
    DESCRIPTIONS = ("config.json", "vocabulary.json")

    def __init__(self) -> None:
        super().__init__()
        sys.path.append(str(REPOSITORY / "scripts/train"))
        from vuln import Detector

        self.detector = Detector(*(json.loads((self.FOLDER / name).read_text()) for name in self.DESCRIPTIONS))
        del self.detector.tutor
        self.detector.load_state_dict(load_file(self.FOLDER / "model.safetensors"))

    def encode(self, examples: list[Texts]) -> list[Any]:
        from encoded import Encoded, write_split

        with tempfile.TemporaryDirectory() as scratch:
            write_split(Path(scratch, "programs"), (({"code": code}, None) for [code] in examples))
            encoded = Encoded(self.FOLDER, Path(scratch, "programs"), Path(scratch))
            if not encoded.lengths.all():
                raise SystemExit(f"{self.SOURCE} cannot read one of the programs; leave out those that a run skips")
            return list(torch.from_numpy(encoded.rows[:, 0].astype("int64")).split(encoded.lengths.tolist()))

    def forward(self, examples: list[Any]) -> torch.Tensor:
        from vuln import FILLER

        tokens = torch.nn.utils.rnn.pad_sequence(examples, batch_first=True, padding_value=FILLER)
        return self.detector(tokens.to(self.device))

    def save(self, path: Path) -> None:
        path.mkdir()
        for name in self.DESCRIPTIONS:
            shutil.copy(self.FOLDER / name, path)
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.detector.state_dict().items()}
        save_file(tensors, path / "model.safetensors")
