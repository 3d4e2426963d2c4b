"""Offers a Python function to distract as a model. One file, no dependencies: copy it beside your script.

    from distract_model import serve

    def predict(query):
        return ("unsafe", 0.9) if "strcpy" in query["code"] else ("safe", 0.8)

    serve(predict, name="strcpy-v1")

Importing this module sends all ordinary printing to stderr, because stdout belongs to the protocol. So import it
before any library that prints.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

Query = dict[str, Any]


@dataclass
class Invalid:
    """The answer "I cannot read this input". For an overlong one, `fits` leading units would fit."""

    reason: str
    fits: int | None = None


# A label and its probability, and optionally the probability of the query's "target".
Answer = tuple[Any, float] | tuple[Any, float, float | None] | Invalid

_protocol = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)
sys.stdout = sys.stderr


def serve(predict: Callable[[Query], Answer], name: str, labels: Sequence[str] | None = None) -> None:
    """Answers queries one by one. `name` must change when the weights do. `labels` are the classes, by index."""
    serve_batches(lambda queries: map(predict, queries), name, labels)


def serve_batches(
    predict: Callable[[list[Query]], Iterable[Answer]],
    name: str,
    labels: Sequence[str] | None = None,
    warnings: Sequence[str] = (),
) -> None:
    """Like `serve`, for a function that takes a list of queries and gives an answer for each.

    distract shows the `warnings` to its user, who does not see what is printed here unless the model fails.
    """
    greeting: dict[str, Any] = {"protocol": 1, "model": name}
    if labels:
        greeting["labels"] = [str(label) for label in labels]
    if warnings:
        greeting["warnings"] = list(warnings)
    _send(greeting)
    # An exception ends the process, and with it the stage: a failure must never pass for a verdict.
    for line in sys.stdin.buffer:
        _send({"answers": [_encode(answer) for answer in predict(json.loads(line)["queries"])]})


def _encode(answer: Answer) -> dict[str, Any]:
    if isinstance(answer, Invalid):
        return {"invalid": answer.reason, "fits": answer.fits}
    # NumPy and PyTorch scalars become plain Python ones.
    label, score, *target = (part.item() if hasattr(part, "item") else part for part in answer)  # type: ignore[union-attr]
    return {"label": label, "score": score, "target_score": target[0] if target else None}


def _send(message: dict[str, Any]) -> None:
    print(json.dumps(message), file=_protocol, flush=True)
