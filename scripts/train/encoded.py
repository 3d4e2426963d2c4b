"""Corpora as the Rust featuriser encodes them."""

import gzip
import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Record = dict[str, Any]
REPOSITORY = Path(__file__).resolve().parents[2]


def read_records(path: Path) -> Iterator[Record]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def write_split(stem: Path, records: Iterable[tuple[Record, Any]]) -> None:
    """Writes STEM.jsonl for the featuriser, and STEM.labels with whatever the loss needs to know of each record."""
    labels = []
    with stem.with_suffix(".jsonl").open("w", encoding="utf-8") as lines:
        for record, label in records:
            lines.write(json.dumps(record, separators=(",", ":")) + "\n")
            labels.append(label)
    stem.with_suffix(".labels").write_text(json.dumps(labels))


def run_example(name: str, *arguments: Path) -> None:
    """Runs an example of the models crate, through cargo unless DISTRACT_EXAMPLES names a folder of built ones."""
    built = os.environ.get("DISTRACT_EXAMPLES")
    # With no package named, the libraries get the features of an ordinary build, and are not compiled again.
    cargo = ["cargo", "run", "-q", "--release", "--example", name, "--"]
    command = [str(Path(built, name))] if built else cargo
    subprocess.run([*command, *(str(path.resolve()) for path in arguments)], check=True, cwd=REPOSITORY)


class Encoded:
    """One split: for each record, rows of ids."""

    def __init__(self, folder: Path, stem: Path, cache: Path) -> None:
        """Encodes STEM.jsonl with the config and vocabulary in `folder`, unless `cache` already has the result."""
        output = cache / stem.name
        if not output.with_suffix(".index").exists():
            run_example("encode", folder, stem.with_suffix(".jsonl"), output)
        self.labels: list[Any] = json.loads(stem.with_suffix(".labels").read_text())
        index = np.array(json.loads(output.with_suffix(".index").read_text()), dtype=np.int64)
        index = index.reshape(len(self.labels), -1)
        self.lengths = index[:, 0]
        self.names = index[:, 1:]
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.rows = np.asarray(np.memmap(output.with_suffix(".rows"), "<u4", "r")).reshape(self.lengths.sum(), -1)

    def stacked(self, records: np.ndarray) -> np.ndarray:
        """The rows of records that all have one length."""
        return self.rows[self.starts[records, None] + np.arange(self.lengths[records[0]])].astype(np.int64)

    def by_length(self, rows: int, records: np.ndarray | None = None) -> list[np.ndarray]:
        """Batches of about this many rows, each of records of one length, so that nothing is ever padded."""
        records = np.arange(len(self.lengths)) if records is None else records
        records = records[np.argsort(self.lengths[records], kind="stable")]
        lengths, firsts = np.unique(self.lengths[records], return_index=True)
        groups = zip(lengths, np.split(records, firsts[1:]), strict=True)
        return [
            batch
            for length, group in groups
            if length > 0
            for batch in np.array_split(group, min(len(group), max(1, round(len(group) * length / rows))))
        ]


def table_rows(vocabulary: Record, table: str) -> int:
    return 1 + len(vocabulary[table]["symbols"]) + vocabulary[table].get("buckets", 0)
