"""Finding out that a function cuts long programs short, from its answers alone.

The sign is that the same code moves its answer at one end of a long text and not at the other, although at that other
end of a short text it does. A model that weighs words wherever they stand shows no such thing, and nor does one that
reads only the first function of a text.
"""

from collections.abc import Callable
from typing import Any

from distract.errors import ModelError

Probabilities = dict[str, float]

# In characters. No model's window is as small.
_SHORTEST = 120
_END = 6
_SHORT_TEXT = 40
_MOST_ADDITIONS = 6
_ROUNDING = 1e-6


class TruncationCheck:
    """Follows a function's answers, and tries it on the longest program so far."""

    def __init__(self, ask: Callable[[list[str], Any], list[Probabilities]]) -> None:
        """`ask` takes programs and one query for them all."""
        self._ask = ask
        self._longest = ""
        self._query: Any = None
        # Programs that got different answers, so that one of them is likely to move another's.
        self._additions: dict[str, str] = {}
        self._tried = (0, 0)

    def follow(self, code: str, query: Any, answer: Probabilities) -> None:
        if answer and len(code) > len(self._longest):
            self._longest, self._query = code, query
        if answer and len(self._additions) < _MOST_ADDITIONS:
            self._additions.setdefault(repr(answer), code)

    def check(self) -> None:
        length, additions = self._tried
        is_news = len(self._longest) > length or len(self._additions) > additions
        if len(self._longest) < _SHORTEST or not is_news:
            return
        self._tried = (len(self._longest), len(self._additions))
        for end, step in [("end", 1), ("start", -1)]:
            try:
                is_cut = self._ignores_end(step)
            except Exception:
                # These texts need not parse, so a function may well fail on them.
                continue
            if is_cut:
                raise ModelError(
                    f"the function ignores the {end} of a program of {len(self._longest)} characters, so it truncates, "
                    "and a token would get the blame for what it pushes out of view; pass subwords=, a function that "
                    'gives the length of each of a list of programs, and settings={"model.max_length": …}, the most '
                    "that it reads"
                )

    def _ignores_end(self, step: int) -> bool:
        """With a step of -1, all texts are held backwards, so that the end is their start."""
        longest = self._longest[::step]
        middle = len(longest) // 2
        additions = [*(code[::step] for code in self._additions.values()), longest[middle:]]

        def moves(base: str, texts: list[str]) -> bool:
            first, *others = self._ask([text[::step] for text in [base, *texts]], self._query)
            return any(other and first and not _agree(first, other) for other in others)

        def moves_at_end(base: str) -> bool:
            return moves(base, [f"{base}\n{addition}" for addition in additions])

        def hides_end(base: str) -> bool:
            first, *others = self._ask(
                [text[::step] for text in [base, *(f"{base}\n{it}" for it in additions)]], self._query
            )
            is_unmoved = bool(first) and all(_agree(first, other) for other in others)
            return is_unmoved and moves(base, [f"{addition}\n{base}" for addition in additions])

        # This comes first so that a network which reads it all is never given more than the study gives it.
        if moves(longest, [longest.rstrip()[:-_END]]):
            return False
        short = longest[:_SHORT_TEXT] + "\n"
        filler = short * (len(longest) // len(short))
        return moves_at_end(short) and (hides_end(filler) or (hides_end(longest) and hides_end(3 * filler)))


def _agree(one: Probabilities, other: Probabilities) -> bool:
    return one.keys() == other.keys() and all(abs(one[label] - other[label]) <= _ROUNDING for label in one)
