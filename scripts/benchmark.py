#!/usr/bin/env python3
"""Times the code-search job: distract against ddmin_peer.py, serial and batched, in turn.

distract is timed as a whole process, and the peers by the seconds that they print, which leave out their imports
and the loading of the model. The traces of all three must agree. Run it on a quiet machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet

ROOT = Path(__file__).resolve().parent.parent
# By sample: the units that each step removes, and its score.
Traces = dict[str, list[tuple[list[int], float]]]


def run_distract(binary: str, data: Path, threads: int, out: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    shutil.rmtree(out, ignore_errors=True)
    command = [binary, "run", str(ROOT / "pipelines" / "code-search.toml"), f"--out={out}", f"--jobs={threads}"]
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([*command, f"--set=ingest.path={data}"], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(log.read().decode())
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def run_peer(mode: str, data: Path, threads: int, steps: Path) -> float:
    command = [sys.executable, str(ROOT / "scripts" / "ddmin_peer.py"), mode, str(data), f"--threads={threads}"]
    done = subprocess.run([*command, f"--steps={steps}"], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])["seconds"]


def our_traces(out: Path) -> Traces:
    traces: Traces = {}
    for row in pyarrow.parquet.read_table(out / "reduce" / "steps").to_pylist():
        traces.setdefault(row["sample_id"], []).append((row["removed"], row["score"]))
    return traces


def peer_traces(steps: Path) -> Traces:
    traces: Traces = {}
    for record in map(json.loads, steps.read_text().splitlines()):
        pairs = zip(record["steps"][:1] + record["steps"][:-1], record["steps"], strict=True)
        traces[record["url"]] = [(sorted(set(old["kept"]) - set(new["kept"])), new["score"]) for old, new in pairs]
    return traces


def largest_difference(ours: Traces, theirs: Traces) -> float:
    removals = [{sample: [step[0] for step in trace] for sample, trace in side.items()} for side in (ours, theirs)]
    if removals[0] != removals[1]:
        sys.exit("the traces remove different units")
    return max(abs(a[1] - b[1]) for sample in ours for a, b in zip(ours[sample], theirs[sample], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="200 CodeSearchNet records, as .jsonl.gz")
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    parser.add_argument("--binary", default=str(target / "release" / "distract"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    data, threads = arguments.data.resolve(), arguments.threads

    seconds: dict[str, list[float]] = {"distract": [], "serial": [], "batched": []}
    memory = difference = 0.0
    with tempfile.TemporaryDirectory() as folder:
        out, steps = Path(folder, "run"), Path(folder, "steps.jsonl")
        # The download is not part of the job.
        fetch = [arguments.binary, "serve", "--model", "cross-encoder/ms-marco-MiniLM-L6-v2"]
        subprocess.run(fetch, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
        for _ in range(arguments.rounds):
            elapsed, peak = run_distract(arguments.binary, data, threads, out)
            seconds["distract"].append(elapsed)
            memory = max(memory, peak)
            for mode in ("serial", "batched"):
                seconds[mode].append(run_peer(mode, data, threads, steps))
                difference = max(difference, largest_difference(our_traces(out), peer_traces(steps)))
    if difference > 1e-4:
        sys.exit(f"scores differ by {difference}")
    for name, times in seconds.items():
        median, rounds = statistics.median(times), " ".join(f"{value:.1f}" for value in times)
        print(f"{name:9} {median:6.1f} s  {median / statistics.median(seconds['distract']):5.2f}x  ({rounds})")
    print(f"distract's peak memory: {memory:.0f} MB; the traces agree, with scores within {difference:.1e}")


if __name__ == "__main__":
    main()
