#!/usr/bin/env python3
"""Repeats a run's reductions with Python's tools, from the list that the `candidates` example prints.

Each question is put to the peer's own model, whose verdict must be ours, so its trace is ours too. The search and
the rendering cost it nothing. A gate costs what ours does on one thread, except that the naming models use javalang.

  serial   one candidate at a time
  batched  all samples in lock step, sorted by length

Prints one JSON line: the seconds, without imports and loading, and the largest difference from our scores.
"""

import argparse
import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import builtin_models
import checkpoints
import javalang
import torch

Question = dict[str, Any]
# A label may be None where it is only known not to be the question's target.
Answer = Callable[[list[Question]], list[tuple[str | None, float]]]


def rounds(samples: list[Question], is_batched: bool) -> Iterator[list[Question]]:
    if is_batched:
        for questions in zip_longest(*(sample["questions"] for sample in samples)):
            yield [question for question in questions if question]
    else:
        yield from ([question] for sample in samples for question in sample["questions"])


@torch.inference_mode()
def choose_threads(answer: Answer, trial: list[list[Question]], most: int) -> None:
    """A second thread can slow products that are small."""

    def seconds(threads: int) -> float:
        torch.set_num_threads(threads)
        start = time.perf_counter()
        for batch in trial:
            answer(batch)
        return time.perf_counter() - start

    torch.set_num_threads(min([1, most, 1, most], key=seconds))


def javalang_seconds(samples: list[Question]) -> float:
    start = time.perf_counter()
    for text in (text for sample in samples for text in sample["gated"]):
        # javalang fails on broken code in many ways.
        with contextlib.suppress(Exception):
            javalang.parse.parse_member_signature(text)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["serial", "batched"])
    parser.add_argument("kind", choices=["classifier", "completion", "builtin"])
    parser.add_argument("model")
    parser.add_argument("candidates", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    is_batched = arguments.mode == "batched"

    with arguments.candidates.open(encoding="utf-8") as lines:
        samples = [json.loads(line) for line in lines]
    questions = [question for sample in samples for question in sample["questions"]]
    for sample in samples:
        for index, question in enumerate(sample["questions"]):
            question |= {"id": sample["id"], "label": sample["label"], "is_original": index == 0}
    answer: Answer
    if arguments.kind == "builtin":
        answer = builtin_models.load(arguments.model, questions)
        choose_threads(answer, list(rounds(samples[:100], is_batched))[:: 8 if is_batched else 20], arguments.threads)
    elif arguments.kind == "completion":
        answer = checkpoints.Completer(arguments.model)
    else:
        answer = checkpoints.classifier(arguments.model, is_batched, arguments.threads)

    start = time.perf_counter()
    with torch.inference_mode():
        answered = [pair for batch in rounds(samples, is_batched) for pair in zip(batch, answer(batch), strict=True)]
    seconds = time.perf_counter() - start
    is_naming = arguments.model in ("code2vec", "code2seq")
    gate = javalang_seconds(samples) if is_naming else sum(sample["gate_seconds"] for sample in samples)

    differences = []
    for question, (label, score) in answered:
        if (label == question["label"]) != (question["score"] is not None):
            sys.exit(f"the traces differ: for {question['id']} as {question['code']!r}, the peer gives {label!r}")
        if question["score"] is not None:
            differences.append(abs(score - question["score"]))
    print(json.dumps({"seconds": seconds + gate, "gate_seconds": gate, "difference": max(differences)}))


if __name__ == "__main__":
    main()
