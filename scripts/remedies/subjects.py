"""The models that the study can retrain, and what its design fixes for each."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Subject:
    steps: int
    learning_rate: float
    unseen_edit: Literal["comment", "rename"]
    """The kind of edit that is kept out of the training."""


SUBJECTS = {
    "compressor-defect": Subject(steps=200, learning_rate=1e-4, unseen_edit="comment"),
    # It ignores comments. The rate is a tenth of that for its embeddings in scripts/train/recipes.py.
    "builtin:vuln-cnn": Subject(steps=1500, learning_rate=3e-4, unseen_edit="rename"),
}


def subject_of(model: dict[str, Any]) -> Subject:
    """`model` is a manifest's section."""
    name = model["preset"] or model["source"]
    if name not in SUBJECTS:
        raise SystemExit(f"the study is designed for {' and '.join(SUBJECTS)}; add {name} to subjects.py")
    return SUBJECTS[name]
