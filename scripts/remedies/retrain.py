#!/usr/bin/env python3
"""Trains a classifier to give an edited program the answer that it gave the unedited one. It needs no labels.

    distract rewrite train.toml --remedy augment --findings runs/study --copies 4 --to copies.jsonl
    scripts/remedies/retrain.py train.jsonl copies.jsonl --model my-model --id idx --code func --to remedied

Both files are JSON Lines. A rewritten record belongs to the original that its source_id names, or else to the one with
its own id, so the output of any remedy serves. Each step draws some originals, and one rewriting of each.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import torch
from networks import Compressor, Convolution, Network, Pretrained, Texts
from transformers import get_linear_schedule_with_warmup, set_seed

Record = dict[str, Any]
WARM_UP_SHARE = 0.1
REPORTS = 10


def read(path: Path) -> list[Record]:
    with open(path, encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def families(arguments: argparse.Namespace) -> list[list[Texts]]:
    """For each original, its texts and then those of its rewritings."""
    id_form = arguments.id if "{" in arguments.id else f"{{{arguments.id}}}"
    columns = [arguments.code, *([arguments.query] if arguments.query else [])]

    def texts(record: Record) -> Texts:
        return tuple(record[column] for column in columns)

    originals = read(arguments.originals)
    if arguments.query is None and any(record.get("query") for record in originals):
        raise SystemExit("the records have a query; give --query query if the model reads it, and --query '' if not")
    try:
        by_id = {id_form.format_map(record): [texts(record)] for record in originals}
        rewritten = read(arguments.rewritten)
        copies = [record for record in rewritten if record.get("source_id") is not None]
        sources = [(str(record["source_id"]), texts(record)) for record in copies]
        sources = sources or [(id_form.format_map(record), texts(record)) for record in rewritten]
    except KeyError as column:
        raise SystemExit(f"a record has no column {column}; set --id, --code or --query") from None
    for source, own in sources:
        if source not in by_id:
            raise SystemExit(f"{arguments.originals} has no record {source!r}; is it the dataset that was rewritten?")
        by_id[source].append(own)
    if not by_id:
        raise SystemExit(f"{arguments.originals} holds no record")
    return list(by_id.values())


def load(arguments: argparse.Namespace) -> Network:
    if arguments.model == Convolution.SOURCE:
        return Convolution()
    if not arguments.preset:
        return Pretrained(arguments.model, arguments.tokenizer, arguments.max_length)
    if not arguments.tokenizer:
        raise SystemExit("--preset needs --tokenizer, the model's BPE_1000.json")
    return Compressor(arguments.model, arguments.tokenizer, arguments.preset)


def answers(network: Network, examples: list[Any], batch_size: int) -> torch.Tensor:
    network.eval()
    with torch.no_grad():
        batches = [examples[start : start + batch_size] for start in range(0, len(examples), batch_size)]
        return torch.cat([network(batch).softmax(dim=1) for batch in batches])


def train(network: Network, examples: list[list[Any]], arguments: argparse.Namespace) -> None:
    wanted = answers(network, [family[0] for family in examples], arguments.batch_size)
    optimiser = torch.optim.AdamW(network.parameters(), lr=arguments.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimiser, int(WARM_UP_SHARE * arguments.steps), arguments.steps)
    draws = random.Random(arguments.seed)
    network.train()
    losses = []
    for step in range(1, arguments.steps + 1):
        chosen = draws.choices(range(len(examples)), k=arguments.batch_size)
        originals = [examples[index][0] for index in chosen]
        rewritings = [draws.choice(examples[index][1:] or examples[index]) for index in chosen]
        given = network(originals + rewritings).log_softmax(dim=1)
        loss = torch.nn.functional.kl_div(given, wanted[chosen + chosen], reduction="batchmean")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(loss.detach())
        if step % max(arguments.steps // REPORTS, 1) == 0:
            print(f"step {step}: divergence from the original answers {torch.stack(losses).mean():.4f}", flush=True)
            losses.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("originals", type=Path, help="the dataset")
    parser.add_argument("rewritten", type=Path, help="what `distract rewrite` made of it")
    parser.add_argument("--model", required=True, help="a folder, a hub id or builtin:vuln-cnn; with --preset, a file")
    parser.add_argument("--preset", choices=Compressor.PREFIXES)
    parser.add_argument("--tokenizer")
    parser.add_argument("--to", type=Path, required=True, help="the new folder, or weight file")
    parser.add_argument("--id", default="id", help="a column, or several in braces, as in {id1}-{id2}")
    parser.add_argument("--code", default="code", help="the column of the program")
    parser.add_argument("--query", help="the column of the query, or of a clone detector's second program")
    parser.add_argument("--max-length", type=int, help="in subwords; by default the tokenizer's own")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--batch-size", type=int, default=16, help="the originals in a step")
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    if arguments.to.exists():
        raise SystemExit(f"{arguments.to} exists; give --to a new name")

    texts = families(arguments)
    set_seed(arguments.seed)
    network = load(arguments).to(arguments.device)
    encoded = iter(network.encode([own for family in texts for own in family]))
    train(network, [[next(encoded) for _ in family] for family in texts], arguments)
    arguments.to.parent.mkdir(parents=True, exist_ok=True)
    network.save(arguments.to)
    print(f"saved; study it with --set model.source={arguments.to}")


if __name__ == "__main__":
    main()
