#!/usr/bin/env python3
"""Times a small whole study, with interventions, on GPT-2 or Flan-T5, and the same calls through transformers.

    DISTRACT_DATA=DIR scripts/studies/against_transformers.py gpt2

distract is timed as a whole process, with its loading and its report, and transformers only while it answers. Both are
asked through model.command, so that they get the same calls, and the script stops if their answers differ.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas

PEER = Path(__file__).resolve().with_name("transformers_peer.py")
MODELS: dict[str, dict[str, Any]] = {
    "gpt2": {"source": "openai-community/gpt2", "max_new_tokens": 4},
    "flan-t5": {
        "source": "google/flan-t5-small",
        "template": "{code}\nDoes this function have a bug?",
        "labels": ["no", "yes"],
    },
}
MANIFEST = """
[ingest]
path = "functions.jsonl"
fields = { id = "idx", code = "func" }

[tokenize]
language = "c"

[intervene]
tokens = 3
"""
LONGEST_CHARACTERS = 200
TOLERANCE = 1e-4
# For each table, the columns that must be equal. Its scores must be close.
COMPARED = {
    "infer/predictions": ["sample_id", "label"],
    "reduce/steps": ["sample_id", "removed"],
    "intervene/trials": ["sample_id", "code", "label"],
}


def write_study(work: Path, data: Path, count: int) -> None:
    """On the first of Devign's functions that are short."""
    with gzip.open(data / "devign/test.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [record for record in map(json.loads, lines) if len(record["func"]) <= LONGEST_CHARACTERS]
    unlabelled = ({"idx": record["idx"], "func": record["func"]} for record in records[:count])
    (work / "functions.jsonl").write_text("".join(json.dumps(record) + "\n" for record in unlabelled))
    (work / "study.toml").write_text(MANIFEST)


def run_study(work: Path, name: str, command: list[str], options: argparse.Namespace) -> float:
    """Gives the seconds that it took."""
    flags = [f"--out={work / name}", f"--jobs={options.threads}", f"--set=model.command={json.dumps(command)}"]
    if "max_new_tokens" in MODELS[options.model]:
        flags.append('--set=infer.cut_after=["(", "->", "return"]')
    start = time.perf_counter()
    finished = subprocess.run([options.distract, "run", work / "study.toml", *flags], capture_output=True, text=True)
    if finished.returncode != 0:
        sys.exit(finished.stderr)
    return time.perf_counter() - start


def largest_difference(ours: Path, theirs: Path) -> float:
    differences = []
    for table, columns in COMPARED.items():
        left, right = (pandas.read_parquet(run / table) for run in (ours, theirs))
        if left.empty or left[columns].to_json() != right[columns].to_json():
            sys.exit(f"the two studies differ in {table}, or it is empty")
        differences.append(float((left.score - right.score).abs().max()))
    return max(differences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--ways", nargs="*", choices=["serial", "batched"], default=["serial", "batched"])
    parser.add_argument("--functions", type=int, default=16)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--distract", default="distract", help="the program")
    parser.add_argument("--data", type=Path, default=os.environ.get("DISTRACT_DATA"), help="default: $DISTRACT_DATA")
    options = parser.parse_args()
    if options.data is None:
        parser.error("set DISTRACT_DATA, or give --data")

    settings = MODELS[options.model]
    serve = [options.distract, "serve", f"--jobs={options.threads}", f"--model={settings['source']}"]
    serve += [f"--set=model.{key}={json.dumps(value)}" for key, value in settings.items() if key != "source"]
    # With no requests, it only downloads and loads the model.
    subprocess.run(serve, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    start = time.perf_counter()
    subprocess.run(serve, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    print(f"distract loads the model in {time.perf_counter() - start:.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_study(work, options.data, options.functions)
        ours = run_study(work, "distract", serve, options)
        rows = ", ".join(f"{len(pandas.read_parquet(work / 'distract' / table))} of {table}" for table in COMPARED)
        print(f"distract: {ours:.1f} s, with rows: {rows}", flush=True)
        for way in options.ways:
            tally_file = work / f"{way}.json"
            peer = [str(PEER), way, json.dumps(settings), str(tally_file), f"--threads={options.threads}"]
            whole = run_study(work, way, [sys.executable, *peer], options)
            difference = largest_difference(work / "distract", work / way)
            if difference > TOLERANCE:
                sys.exit(f"the {way} peer's scores differ from ours by {difference:.1e}")
            tally = json.loads(tally_file.read_text())
            print(
                f"transformers, {way}: {tally['seconds']:.1f} s for {tally['calls']} calls, which is "
                f"{tally['seconds'] / ours:.2f} times as long; {whole:.1f} s as a whole study; "
                f"scores within {difference:.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
