#!/usr/bin/env python3
"""Fine-tunes a two-way classifier from any base model, and saves a folder that distract loads as it is.

  finetune.py pair   microsoft/codebert-base java_train.jsonl.gz out/    does this code match this query?
  finetune.py defect microsoft/codebert-base devign_train.jsonl out/     is this function defective?

`pair` reads CodeSearchNet records, and sets each query against its own code and against another record's.
`defect` reads JSON Lines with "func" and "target", or "code" and "label". A tenth of the records is held out.
"""

import argparse
import gzip
import json
import random
from pathlib import Path
from typing import Any

from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

Example = tuple[list[str], int]
LABELS = {"pair": ["irrelevant", "relevant"], "defect": ["safe", "defective"]}


def read(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def pairs(records: list[dict[str, Any]]) -> list[Example]:
    """The records are in random order, so the one before is a random other."""
    codes = [" ".join(record["code_tokens"]) for record in records]
    queries = [" ".join(record["docstring_tokens"]) for record in records]
    return [([query, codes[index - 1 + label]], label) for index, query in enumerate(queries) for label in (0, 1)]


def defects(records: list[dict[str, Any]]) -> list[Example]:
    code, label = ("func", "target") if "func" in records[0] else ("code", "label")
    return [([record[code]], int(record[label])) for record in records]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=LABELS)
    parser.add_argument("base", help="a folder or a Hugging Face id")
    parser.add_argument("data", type=Path)
    parser.add_argument("out")
    parser.add_argument("--epochs", type=float, default=3)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--max-length", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    set_seed(arguments.seed)
    records = read(arguments.data)
    if len(records) < 20:
        raise SystemExit(f"{arguments.data} has only {len(records)} records; training needs at least 20")
    random.shuffle(records)
    tokenizer = AutoTokenizer.from_pretrained(arguments.base)
    model = AutoModelForSequenceClassification.from_pretrained(
        arguments.base, id2label=dict(enumerate(LABELS[arguments.task])), ignore_mismatched_sizes=True
    )

    def dataset(part: list[dict[str, Any]]) -> Any:
        examples = pairs(part) if arguments.task == "pair" else defects(part)
        limit = {"truncation": True, "max_length": arguments.max_length}
        return [{**tokenizer(*texts, **limit), "labels": label} for texts, label in examples]

    held_out = len(records) // 10
    settings = TrainingArguments(
        arguments.out,
        num_train_epochs=arguments.epochs,
        per_device_train_batch_size=arguments.batch_size,
        learning_rate=arguments.learning_rate,
        seed=arguments.seed,
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(model, settings, train_dataset=dataset(records[held_out:]), processing_class=tokenizer)
    trainer.train()
    result: Any = trainer.predict(dataset(records[:held_out]))
    accuracy = (result.predictions.argmax(-1) == result.label_ids).mean()
    trainer.save_model(arguments.out)
    print(f"held-out accuracy {accuracy:.3f} on {len(result.label_ids)} examples")
    print(f'[model]\nsource = "{arguments.out}"\nmax_length = {arguments.max_length}')
    print(f'input = "{"pair" if arguments.task == "pair" else "code"}"')


if __name__ == "__main__":
    main()
