"""Finding out that a function cuts long programs short, from its answers alone.

The sign is that the same code moves its answer at one end of a long text and not at the other, although at that other
end of a short text it does. A model that weighs words wherever they stand shows no such thing, and nor does one that
reads only the first function of a text.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distract.errors import ModelError

Probabilities = dict[str, float]

# In characters. No model's window is as small.
_SHORTEST = 120
_END = 6
_SHORT_TEXT = 40
_MOST_ADDITIONS = 6
_LONGEST_KEPT = 8
_ROUNDING = 1e-6
# With the step that slices a text so that this end comes last.
_ENDS = {"end": 1, "start": -1}
_AFTER = "{base}\n{addition}"
_BEFORE = "{addition}\n{base}"


class TruncationCheck:
    """Follows a function's answers, and tries it on the longest programs so far."""

    def __init__(self, ask: Callable[[list[str], Any], list[Probabilities]]) -> None:
        """`ask` takes programs and one query for them all."""
        self._ask = ask
        # Each with its query. The longest in characters need not be the longest in subwords.
        self._longest: dict[str, Any] = {}
        self._untried: set[str] = set()
        # Programs that got different answers, so that one of them is likely to move another's.
        self._additions: dict[str, str] = {}
        # For each end: the longest program in which a change there did nothing, and its query.
        self._suspects: dict[str, tuple[str, Any]] = {}
        self._tried: dict[str, tuple[str, int]] = {}

    def follow(self, code: str, query: Any, answer: Probabilities) -> None:
        if not answer:
            return
        if len(self._additions) < _MOST_ADDITIONS:
            self._additions.setdefault(repr(answer), code)
        if len(code) >= _SHORTEST and code not in self._longest:
            self._longest[code] = query
            self._untried.add(code)
            if len(self._longest) > _LONGEST_KEPT:
                del self._longest[min(reversed(self._longest), key=len)]

    def check(self) -> None:
        new = sorted((code for code in self._longest if code in self._untried), key=len, reverse=True)
        self._untried.clear()
        for end, step in _ENDS.items():
            # These texts need not parse, so a function may well fail on them.
            with suppress(Exception):
                self._look_for_suspect(end, new)
            if end not in self._suspects:
                continue
            code, query = self._suspects[end]
            if self._tried.get(end) == (code, len(self._additions)):
                continue
            self._tried[end] = (code, len(self._additions))
            is_cut = False
            with suppress(Exception):
                is_cut = self._is_cut(code, query, step)
            if is_cut:
                raise ModelError(
                    f"the function ignores the {end} of a program of {len(code)} characters, so it truncates, and a "
                    "token would get the blame for what it pushes out of view; pass subwords=, a function that gives "
                    'the length of each of a list of programs, and settings={"model.max_length": …}, the most that '
                    "it reads"
                )

    def _look_for_suspect(self, end: str, programs: list[str]) -> None:
        """By shortening alone, so that a network which reads it all is never given more than the study gives it."""
        step = _ENDS[end]
        for code in programs:
            if end in self._suspects and len(code) <= len(self._suspects[end][0]):
                return
            if _agree(*self._ask([code, code[::step].rstrip()[:-_END][::step]], self._longest[code])):
                self._suspects[end] = (code, self._longest[code])

    def _is_cut(self, code: str, query: Any, step: int) -> bool:
        """With a step of -1, all texts are held backwards, so that their end is the program's start."""
        long = code[::step]
        additions = [*(other[::step] for other in self._additions.values()), long[len(long) // 2 :]]

        def agreements(base: str, form: str) -> list[bool]:
            texts = [base, *(form.format(base=base, addition=addition) for addition in additions)]
            first, *others = self._ask([text[::step] for text in texts], query)
            return [_agree(first, other) for other in others if first and other]

        def hides_end(base: str) -> bool:
            at_end = agreements(base, _AFTER)
            return bool(at_end) and all(at_end) and not all(agreements(base, _BEFORE))

        short = long[:_SHORT_TEXT] + "\n"
        filler = short * (len(long) // len(short))
        reads_end_of_short = not all(agreements(short, _AFTER))
        return reads_end_of_short and (hides_end(filler) or (hides_end(long) and hides_end(3 * filler)))


def _agree(one: Probabilities, other: Probabilities) -> bool:
    return one.keys() == other.keys() and all(abs(one[label] - other[label]) <= _ROUNDING for label in one)
