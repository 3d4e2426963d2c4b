#!/usr/bin/env python3
"""A model for the end-to-end tests, whose answers can be worked out by hand and which misbehaves on request.

The label is "yes" while the code holds the word `--needs`, and otherwise "no". The score is 0.6, plus the
`--weight` of each such word that the code holds. Environment variables change its behaviour without changing
its command, and so without making a run stale:

  MOCK_NAME    what it calls itself
  MOCK_LOG     a file to which it appends its process ids, and then each query
  MOCK_FAULT   how to fail: crash, hang, stray, nan, range, count, twice or shape
  MOCK_DELAY   the seconds that each query takes
  MOCK_AFTER   the number of queries to answer properly first
  MOCK_RUN     a run's folder. Its witnesses are answered at once and properly, and are logged only as a number
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any


def answer(query: dict[str, Any], arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.window and len(query["units"]) > arguments.window:
        return {"invalid": "too long", "fits": arguments.window}
    words = set(re.findall(r"\w+", query["code"]))
    score = 0.6 + sum(float(weight) for word, weight in arguments.weight if word in words)
    score += random.Random(f"{query['sample']} {query['code']}").random() * arguments.scatter
    is_vetoed = any(word in words and cure not in words for word, cure in arguments.unless)
    return {
        "label": "yes" if arguments.needs in words and not is_vetoed else "no",
        "score": score + random.random() * arguments.noise,
    }


def misbehave(fault: str, answers: list[dict[str, Any]]) -> None:
    print("the mock's last words", file=sys.stderr, flush=True)
    if fault == "crash":
        sys.exit(3)
    elif fault == "hang":
        time.sleep(600)
    elif fault == "stray":
        print("Loading weights...")
    elif fault == "twice":
        print(json.dumps({"answers": answers}))
    elif fault == "count":
        answers.pop()
    else:
        answers[0]["score"] = {"nan": float("nan"), "range": 1.5, "shape": None}[fault]


def log(entry: dict[str, Any]) -> None:
    if path := os.environ.get("MOCK_LOG"):
        with open(path, "a", encoding="utf-8") as file:
            print(json.dumps(entry), file=file)


def key_of(query: dict[str, Any]) -> tuple[Any, ...]:
    return query["sample"], query["code"], query.get("target")


def witnesses(name: str) -> Counter[tuple[Any, ...]]:
    """The queries that the run will ask again before any new one: none if it last ran another model."""
    run = Path(os.environ.get("MOCK_RUN", os.devnull))
    files = sorted(run.glob(".witnesses/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
    model = json.loads((run / "run.json").read_bytes()).get("model") if files else None
    if not files or (model and (model.get("name") != name or model.get("command", [])[1:] != sys.argv)):
        return Counter()
    lines = files[-1].read_text(encoding="utf-8").split("\n")[1:-1]
    return Counter(key_of(json.loads(line)["program"]) for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--needs", default="return")
    parser.add_argument("--weight", nargs=2, action="append", default=[], metavar=("WORD", "WEIGHT"))
    parser.add_argument("--window", type=int, help="the most units that it reads")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--scatter", type=float, default=0.0, help="noise that is the same for the same input")
    parser.add_argument(
        "--unless", nargs=2, action="append", default=[], metavar=("WORD", "CURE"), help='"no" for WORD without CURE'
    )
    parser.add_argument("--worker", action="store_true", help="start a process of its own")
    arguments = parser.parse_args()

    workers = [subprocess.Popen(["sleep", "600"]).pid] if arguments.worker else []
    log({"pids": [os.getpid(), *workers]})
    name = os.environ.get("MOCK_NAME", "mock")
    expected = witnesses(name)
    print(json.dumps({"protocol": 1, "model": name, "labels": ["no", "yes"]}), flush=True)
    asked = 0
    for line in sys.stdin:
        queries = json.loads(line)["queries"]
        if (keys := Counter(map(key_of, queries))) <= expected:
            expected -= keys
            log({"witnesses": len(queries)})
            print(json.dumps({"answers": [answer(query, arguments) for query in queries]}), flush=True)
            continue
        expected.clear()
        for query in queries:
            log(query)
            time.sleep(float(os.environ.get("MOCK_DELAY", "0")))
        answers = [answer(query, arguments) for query in queries]
        asked += len(queries)
        if (fault := os.environ.get("MOCK_FAULT")) and asked > int(os.environ.get("MOCK_AFTER", "0")):
            misbehave(fault, answers)
        print(json.dumps({"answers": answers}), flush=True)


if __name__ == "__main__":
    main()
