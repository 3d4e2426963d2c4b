"""Asking a user's function in batches, and checking what it returns."""

import functools
import inspect
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from distract._code import digest_of_code
from distract._truncation import Probabilities, TruncationCheck
from distract.errors import ManifestError, ModelError

# The keys `code` and `query`.
Program = dict[str, Any]
OverPrograms = Callable[..., Iterable[Any]]
_Caller = Callable[[list[Program]], list[Any]]

_EXPECTED = "return a dict of probabilities by label, as in {0: 0.2, 1: 0.8}, or a pair, as in (1, 0.8)"
_FROM_ROWS = "; from a row of probabilities for each program, that is [dict(enumerate(row)) for row in rows]"
# What rounding in 16 bits can do to a sum of two probabilities, and a little more.
_SUM_TOLERANCE = 0.02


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
    # The text of its tokenizer.json.
    tokenizer: str | None = None
    # Whether nothing keeps long programs from it, and it is not known to read them whole.
    may_truncate: bool = False
    # The dataset's label for each of its own.
    label_of_key: dict[str, str] | None = None
    # `model.classes`, if that is a list, which goes by the order of a dict's keys.
    _listed: set[str] | None = None
    _first_keys: list[str] = field(default_factory=list)

    def match_classes(self, classes: Any) -> None:
        """Takes `model.classes` as a dict or a list. A dict is applied here, and is no part of the manifest."""
        if not isinstance(classes, Mapping):
            is_listed = isinstance(classes, Iterable) and self.classes is None
            self._listed = {str(_plain(label)).lower() for label in classes} if is_listed else None
            return
        self.label_of_key = {_label(key): _label(label) for key, label in classes.items()}
        if len(set(self.label_of_key.values())) < len(classes):
            raise ManifestError(f"model.classes is {classes}; give each key another label")
        if self.classes is not None:
            self.classes = list(map(self._renamed, self.classes))

    def _renamed(self, key: str) -> str:
        if self.label_of_key is not None and key not in self.label_of_key:
            raise ManifestError(f"the model has the label {key!r}, which model.classes lacks; add it")
        return key if self.label_of_key is None else self.label_of_key[key]

    def _in_datasets_labels(self, reply: dict[str, Any]) -> dict[str, Any]:
        if "label" in reply:
            return {"label": [self._renamed(reply["label"][0]), reply["label"][1]]}
        if "probabilities" not in reply:
            return reply
        keys = [key for key, _ in reply["probabilities"]]
        self._first_keys = self._first_keys or keys
        says_its_class = all(key.removeprefix("LABEL_").lstrip("-").isdigit() for key in keys)
        if self._listed not in (None, set(map(str.lower, keys))) and not says_its_class and keys != self._first_keys:
            entries = ", ".join(f'"{key}": …' for key in self._first_keys)
            raise ManifestError(
                f"the function's keys come as {self._first_keys} and as {keys}, so a list cannot say which is which; "
                f'give the label of each, with settings={{"model.classes": {{{entries}}}}}'
            )
        return {"probabilities": [(self._renamed(key), score) for key, score in reply["probabilities"]]}

    @functools.cached_property
    def _truncation(self) -> TruncationCheck:
        def ask(codes: list[str], query: Any) -> list[Probabilities]:
            return list(map(_probabilities, self._ask([{"code": code, "query": query} for code in codes])))

        return TruncationCheck(ask)

    # Looking at a signature takes longer than counting the subwords of a name, which a study does thousands of times.
    @functools.cached_property
    def _predict(self) -> _Caller:
        return _caller(self.predict, "the model")

    @functools.cached_property
    def _count(self) -> _Caller | None:
        return None if self.subwords is None else _caller(self.subwords, "subwords")

    def facts(self) -> dict[str, Any]:
        is_named = self.version is not None
        return {
            "edition": {"version": self.version} if is_named else {"code": digest_of_code(self.predict, self.subwords)},
            "batch_size": self.batch_size,
            "max_length": self.max_length,
            "tolerance": self.tolerance,
            "classes": self.classes,
            "tokenizer": self.tokenizer,
            "counts_subwords": self.subwords is not None,
        }

    def replies(self, programs: list[Program]) -> list[dict[str, Any]]:
        replies = self._ask(programs)
        if self.may_truncate:
            for program, reply in zip(programs, replies, strict=True):
                self._truncation.follow(program["code"], program["query"], _probabilities(reply))
            self._truncation.check()
        return list(map(self._in_datasets_labels, replies))

    def _ask(self, programs: list[Program]) -> list[dict[str, Any]]:
        batches = (programs[start : start + self.batch_size] for start in range(0, len(programs), self.batch_size))
        return [_reply(result) for batch in batches for result in self._predict(batch)]

    def lengths(self, programs: list[Program]) -> list[int]:
        if self._count is None or not programs:
            return []
        lengths = [_plain(length) for length in self._count(programs)]
        for length in lengths:
            if not isinstance(length, int) or length < 0:
                raise ModelError(f"subwords gave {reprlib.repr(length)} for a program; it must give a whole number")
        return lengths


def _caller(function: OverPrograms, role: str) -> _Caller:
    return functools.partial(_call, function, role, _takes_queries(function))


def _call(function: OverPrograms, role: str, takes_queries: bool, programs: list[Program]) -> list[Any]:
    codes = [program["code"] for program in programs]
    if takes_queries:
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
    """One result, as crates/backends/external reads it."""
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
        # With two classes, the stages take one's probability for the rest of the other's.
        if len(probabilities) == 2 and abs(sum(probabilities.values()) - 1.0) > _SUM_TOLERANCE:
            raise ModelError(
                f"the model gave {probabilities}; the probabilities of two labels must add up to 1, so divide each by "
                "their sum"
            )
        return {"probabilities": list(probabilities.items())}
    if _is_pair(result):
        return {"label": [_label(result[0]), _probability(result[1])]}
    advice = _EXPECTED + (_FROM_ROWS if isinstance(_plain(result), tuple | list) else "")
    raise ModelError(f"the model gave {reprlib.repr(_plain(result))} for a program; {advice}")


def _probabilities(reply: dict[str, Any]) -> Probabilities:
    """Empty for a program that the model cannot read."""
    return dict([reply["label"]] if "label" in reply else reply.get("probabilities", []))


def _is_pair(result: Any) -> bool:
    """A row of two probabilities, such as `(0.2, 0.8)` or `[0, 1]`, must not pass for a label and its score."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        return False
    label, score = map(_plain, result)
    is_row_of_whole_numbers = isinstance(result, list) and isinstance(label, int) and isinstance(score, int)
    return not isinstance(label, float) and not is_row_of_whole_numbers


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
        raise ModelError(f"the model gave the score {reprlib.repr(score)}; a score must be one probability in 0..1")
    return float(score)


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's numbers become Python's."""
    return value.tolist() if hasattr(value, "tolist") else value
