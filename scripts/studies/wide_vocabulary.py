#!/usr/bin/env python3
"""How many of 20 subwords the search finds among RoBERTa's 50,000, for a cheap model in which only those carry weight.

    wide_vocabulary.py DEVIGN.jsonl[.gz] FOLDER [--seed 0]

The 20 are drawn from the whole vocabulary, so some may be signs that no name can hold. Each moves the log-odds by
0.5 to 1.5, either way.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import time
import zlib
from pathlib import Path

from tokenizers import Tokenizer

TOKENIZER = "FacebookAI/roberta-base"
WINDOW = 512


def serve(folder: Path) -> None:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    weights = json.loads((folder / "weights.json").read_text())
    print(json.dumps({"protocol": 1, "model": "twenty pieces", "labels": ["0", "1"]}), flush=True)
    for line in sys.stdin:
        queries = json.loads(line)["queries"]
        answers: list[dict[str, object]] = []
        for query, encoding in zip(queries, tokenizer.encode_batch([query["code"] for query in queries]), strict=True):
            if len(encoding) > WINDOW:
                answers.append({"invalid": "too long", "fits": len(query["units"]) * WINDOW // len(encoding)})
                continue
            leaning = zlib.crc32(query["sample"].encode()) / 2**31 - 1
            risk = 1 / (1 + math.exp(-leaning - sum(weights.get(piece, 0.0) for piece in encoding.tokens)))
            answers.append({"label": str(int(risk > 0.5)), "score": max(risk, 1 - risk)})
        print(json.dumps({"answers": answers}), flush=True)


def main() -> None:
    import pandas

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    tokenizer.save(str(folder / "tokenizer.json"))
    draw = random.Random(arguments.seed)
    pieces = draw.sample(sorted(tokenizer.get_vocab()), 20)
    (folder / "weights.json").write_text(
        json.dumps({it: draw.choice([-1, 1]) * draw.uniform(0.5, 1.5) for it in pieces})
    )
    (folder / "study.toml").write_text(
        f'skip = ["reduce"]\n[ingest]\npath = {json.dumps(str(arguments.data.resolve()))}\n'
        'fields = { id = "idx", code = "func" }\n[tokenize]\nlanguage = "c"\n[model]\ntokenizer = "tokenizer.json"\n'
        f"command = {json.dumps([sys.executable, os.path.abspath(__file__), 'serve'])}\n[intervene]\n"
    )
    started = time.monotonic()
    command = [os.environ.get("DISTRACT", "distract"), "run", "study.toml", "--out", "run", "--until", "intervene"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - started

    findings = pandas.read_parquet(folder / "run/intervene/findings").query("replicated")
    held = [set(tokenizer.encode(f"int {token}").tokens) & set(pieces) for token in findings.token]
    causes = set(findings.cause)
    found = [it for it in pieces if it.removeprefix("Ġ") in causes and any(it in own for own in held)]
    print(f"{len(found)} of 20 are the cause of a finding; missed: {[it for it in pieces if it not in found]}")
    print(f"{sum(not own for own in held)} of {len(findings)} findings hold none of the 20")
    summary = json.loads((folder / "run/intervene/summary.json").read_text())
    print(
        {key: summary[key] for key in ["pieces", "measured_pieces", "search_calls", "model_calls"]},
        f"in {seconds:.0f} s",
    )


if __name__ == "__main__":
    serve(Path()) if sys.argv[1:] == ["serve"] else main()
