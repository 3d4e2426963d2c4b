"""`distract.explain`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from distract._function import OverPrograms
from distract._imports import preload_tables
from distract._setup import Setup
from distract._work import perform
from distract.errors import ManifestError

if TYPE_CHECKING:
    import pandas

_DISTRACTOR_COLUMNS = ["step", "direction", "previous_score", "score", "change", "rebound", "tokens", "cause_tokens"]


class Explanation:
    """What sways a model about one function. A notebook shows the code with its distractors marked.

    Attributes:
        label: The model's prediction.
        score: Its confidence in that.
        minimal: The smallest program that was found to get the same label.
        details: Everything that `distract explain --json` prints.
    """

    def __init__(self, details: dict[str, Any], text: str, html: str) -> None:
        self.label: str = details["label"]
        self.score: float = details["score"]
        self.minimal: str | None = details["minimal"]
        self.details = details
        self._text = text
        self._html = html

    @property
    def distractors(self) -> "pandas.DataFrame":
        """Each step that moved the score sharply, with the `tokens` that it removed and those that were the cause."""
        preload_tables()
        import pandas

        return pandas.DataFrame(self.details["distractors"], columns=_DISTRACTOR_COLUMNS)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


def explain(
    code: str,
    model: Any = None,
    *,
    language: str,
    function: str | int | None = None,
    query: str | None = None,
    settings: Mapping[str, Any] | None = None,
    tokenizer: Any = None,
    subwords: OverPrograms | None = None,
    jobs: int | None = None,
) -> Explanation:
    """Shows what sways a model about one function. Nothing is stored.

    Args:
        code: The source text.
        model: As for `run`, and so are `settings`, `tokenizer`, `subwords` and `jobs`.
        language: Such as `"c"` or `"java"`.
        function: The function's name or first line, if the text has several.
        query: The text that a search model matches the code against.

    Example:
        explanation = distract.explain("void f(char *a) { strcpy(a, b); }", model=predict, language="c")
        explanation.minimal
    """
    if not isinstance(code, str):
        raise ManifestError(f"the code is of the type {type(code).__name__}, and must be its text")
    setup = Setup()
    if query is not None:
        setup.set("ingest.fields.query", "query")
    setup.add_settings(settings)
    setup.add_model(model, tokenizer, subwords, version=None, batch_size=32)
    arguments = {
        "setup": setup.for_task(),
        "code": code,
        "language": language,
        "function": None if function is None else str(function),
        "query": query,
    }
    return Explanation(**perform({"explain": arguments}, function=setup.function, jobs=jobs))
