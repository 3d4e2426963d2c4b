#!/usr/bin/env python3
"""Runs one study twice, from Python with a function as the model and from the command line, and compares the two.

    scripts/studies/against_function.py study.toml model.py --max-length 400

The manifest names a model that distract runs itself. model.py defines `predict` and `subwords` for the same model, as
docs/python.md describes them. Set model.tokenizer in the manifest, so that both runs search the same subwords. The
script prints how much time distract adds to the function's own, and fails unless both runs have the same replicated
findings. It needs the Python package.
"""

import argparse
import runpy
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import distract

FINDING = ["token", "category", "edit", "toward"]
# They say how to load the manifest's own model.
NOT_FOR_A_FUNCTION = ["preset", "config", "sha256", "classes"]


class Timed:
    def __init__(self, function: Callable[[list[str]], Any]) -> None:
        self.function = function
        self.seconds = 0.0
        self.programs = 0

    def __call__(self, programs: list[str]) -> list[Any]:
        started = time.perf_counter()
        results = list(self.function(programs))
        self.seconds += time.perf_counter() - started
        self.programs += len(programs)
        return results


def from_python(manifest: Path, functions: dict[str, Any], max_length: int, out: Path) -> distract.Study:
    predict = Timed(functions["predict"])
    subwords = Timed(functions["subwords"])
    settings = {f"model.{key}": None for key in NOT_FOR_A_FUNCTION} | {"model.max_length": max_length}
    started = time.perf_counter()
    study = distract.run(manifest, predict, subwords=subwords, settings=settings, out=out)
    seconds = time.perf_counter() - started
    overhead = seconds - predict.seconds
    print(f"Python: {seconds:.1f} s, of which predict took {predict.seconds:.1f} s for {predict.programs} programs")
    print(f"All else: {overhead:.1f} s, or {overhead / predict.seconds:.1%}; {subwords.seconds:.1f} s were in subwords")
    return study


def from_command_line(manifest: Path, out: Path) -> distract.Study:
    started = time.perf_counter()
    subprocess.run(["distract", "run", manifest, "--out", out], check=True, stdout=subprocess.DEVNULL)
    print(f"The command line: {time.perf_counter() - started:.1f} s")
    return distract.open(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("model", help="a Python file that defines predict and subwords")
    parser.add_argument("--max-length", type=int, required=True, help="the model's window, in subwords")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the two runs")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch) / "runs"
        # Stored answers would make the times meaningless.
        out.mkdir(parents=True)
        function = from_python(
            arguments.manifest, runpy.run_path(arguments.model), arguments.max_length, out / "python"
        )
        native = from_command_line(arguments.manifest, out / "native")
    replicated = [study.findings.query("replicated") for study in (function, native)]
    joined = replicated[0].merge(replicated[1], on=FINDING, how="outer", indicator="found_in")
    both = joined[joined.found_in == "both"]
    print(f"Replicated: {len(replicated[0])} from Python, {len(replicated[1])} natively, and {len(both)} in both")
    print(f"Their shifts differ by at most {(both.shift_x - both.shift_y).abs().max():.1e}")
    if both.empty or len(both) < len(joined):
        raise SystemExit("the two runs do not have the same replicated findings, or have none")


if __name__ == "__main__":
    main()
