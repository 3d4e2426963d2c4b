"""Asking a user's function in batches, and checking what it returns."""

import inspect
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from distract.errors import ModelError

# The keys `code` and `query`.
Program = dict[str, Any]
OverPrograms = Callable[..., Iterable[Any]]

_EXPECTED = "return a dict of probabilities by label, as in {0: 0.2, 1: 0.8}, or a pair, as in (1, 0.8)"


@dataclass(frozen=True)
class Invalid:
    """What a function returns, in place of a prediction, for a program that its model cannot read.

    Such programs are counted and left out. A failure of the model itself should be an exception instead.

    Example:
        def predict(programs):
            return [score(code) if code.strip() else distract.Invalid("it is empty") for code in programs]
    """

    reason: str


@dataclass
class Function:
    """A model that lives in this process."""

    name: str
    predict: OverPrograms
    subwords: OverPrograms | None
    version: str | None
    batch_size: int
    # How far batching moves a probability in 32-bit arithmetic.
    tolerance: float = 1e-5
    classes: list[str] | None = None
    max_length: int | None = None

    def facts(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "tolerance": self.tolerance,
            "classes": self.classes,
            "counts_subwords": self.subwords is not None,
        }

    def replies(self, programs: list[Program]) -> list[dict[str, Any]]:
        # Programs of like length go together, so that little of a batch is padding.
        order = sorted(range(len(programs)), key=lambda index: len(programs[index]["code"]))
        replies: dict[int, dict[str, Any]] = {}
        for start in range(0, len(order), self.batch_size):
            batch = order[start : start + self.batch_size]
            results = _call(self.predict, "the model", [programs[index] for index in batch])
            replies.update(zip(batch, map(_reply, results), strict=True))
        return [replies[index] for index in range(len(programs))]

    def lengths(self, programs: list[Program]) -> list[int]:
        if self.subwords is None or not programs:
            return []
        lengths = [_plain(length) for length in _call(self.subwords, "subwords", programs)]
        for length in lengths:
            if not isinstance(length, int) or length < 0:
                raise ModelError(f"subwords gave {reprlib.repr(length)} for a program; it must give a whole number")
        return lengths


def _call(function: OverPrograms, role: str, programs: list[Program]) -> list[Any]:
    codes = [program["code"] for program in programs]
    if _takes_queries(function):
        returned = function(codes, queries=[program["query"] for program in programs])
    else:
        returned = function(codes)
    if isinstance(returned, Mapping | str) or not isinstance(returned, Iterable):
        raise ModelError(
            f"{role} returned {reprlib.repr(returned)}; it is given a list of programs, and must return a list with "
            "one result for each"
        )
    results = list(returned)
    if len(results) != len(programs):
        raise ModelError(f"{role} gave {len(results)} results for {len(programs)} programs; it must give one for each")
    return results


def _takes_queries(function: OverPrograms) -> bool:
    try:
        return "queries" in inspect.signature(function).parameters
    except ValueError:
        # A compiled function need not have a signature.
        return False


def _reply(result: Any) -> dict[str, Any]:
    """One result, as crates/backends/function reads it."""
    if isinstance(result, Invalid):
        return {"invalid": str(result.reason)}
    # A transformers pipeline gives {"label": …, "score": …}, or a list of those.
    if _is_labelled_score(result):
        result = (result["label"], result["score"])
    elif isinstance(result, list) and result and all(map(_is_labelled_score, result)):
        pairs = [(item["label"], item["score"]) for item in result]
        result = dict(pairs) if len(pairs) > 1 else pairs[0]

    if isinstance(result, Mapping):
        probabilities = {_label(label): _probability(score) for label, score in result.items()}
        if len(probabilities) < max(2, len(result)):
            raise ModelError(f"the model gave {reprlib.repr(result)}; a dict must have two or more different labels")
        return {"probabilities": list(probabilities.items())}
    # A row of two probabilities must not pass for a label and its score.
    if isinstance(result, tuple | list) and len(result) == 2 and not isinstance(_plain(result[0]), float):
        return {"label": [_label(result[0]), _probability(result[1])]}
    raise ModelError(f"the model gave {reprlib.repr(result)} for a program; {_EXPECTED}")


def _is_labelled_score(result: Any) -> bool:
    return isinstance(result, Mapping) and result.keys() == {"label", "score"}


def _label(label: Any) -> str:
    label = _plain(label)
    if isinstance(label, str):
        return label
    if isinstance(label, int) or (isinstance(label, float) and label.is_integer()):
        return str(int(label))
    raise ModelError(f"the model gave the label {reprlib.repr(label)}; a label must be text or a whole number")


def _probability(score: Any) -> float:
    score = _plain(score)
    if not isinstance(score, numbers.Real) or not 0.0 <= float(score) <= 1.0:
        raise ModelError(f"the model gave the score {reprlib.repr(score)}; a score must be a probability in 0..1")
    return float(score)


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's numbers become Python's."""
    return value.tolist() if hasattr(value, "tolist") else value
