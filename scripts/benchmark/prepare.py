"""Saves the two classifiers as transformers folders, which distract and every peer can load, with their functions."""

import gzip
import json
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from networks import Compressor


def read_field(path: Path, field: str) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line)[field] for line in lines]


def save(folder: Path, model: Any, tokenizer: Any, codes: list[str], language: str) -> None:
    """The functions come last, so that they mark the work as whole."""
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    records = ({"id": index, "code": code, "language": language} for index, code in enumerate(codes))
    lines = "".join(json.dumps(record) + "\n" for record in records)
    folder.with_suffix(".jsonl.gz").write_bytes(gzip.compress(lines.encode()))


def detector(data: Path, work: Path) -> None:
    """The published weights of pipelines/devign.toml, and the functions of Devign's test split that fit its window."""
    published = data.parent / "models/compressor/defect"
    network = Compressor(str(published / "model.bin"), str(published / "BPE_1000.json"), "compressor-defect")
    subwords = network.tokenizer
    ends = [(token, subwords.token_to_id(token)) for token in ("<s>", "</s>")]
    subwords.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A </s>", special_tokens=ends)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=subwords, pad_token="<pad>")
    model = transformers.RobertaForSequenceClassification(network.body.config)
    model.roberta.load_state_dict(network.body.state_dict())
    model.classifier.load_state_dict(network.head.state_dict())
    codes = read_field(data / "devign/test.jsonl.gz", "func")
    encoded = subwords.encode_batch([" ".join(code.split()) for code in codes])
    codes = [code for code, ids in zip(codes, encoded, strict=True) if len(ids) <= network.WINDOW]
    save(work / "detector", model, tokenizer, codes, "c")


def roberta(data: Path, work: Path) -> None:
    """roberta-base with a seeded head that gives each label to half of the first 30 Java functions that fit."""
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    model = transformers.AutoModelForSequenceClassification.from_pretrained("FacebookAI/roberta-base").eval()
    codes = read_field(data / "codesearchnet/java_test_200.jsonl.gz", "code")
    codes = [code for code in codes if len(tokenizer(code, verbose=False)["input_ids"]) <= 512][:30]
    with torch.no_grad():
        logits = torch.cat([model(**tokenizer(code, return_tensors="pt")).logits for code in codes])
        margins = logits[:, 1] - logits[:, 0]
        head = model.classifier.out_proj
        head.bias[1] -= margins.quantile(0.5)
        for parameter in head.parameters():
            parameter /= margins.std()
    save(work / "roberta", model, tokenizer, codes, "java")
