#!/usr/bin/env python3
"""An example of a swapped stage: `tokenize`, with each run of non-blank characters as a unit.

[tokenize]
language = "java"
command = ["python3", "scripts/stages/words.py"]
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet


def units(code: str) -> list[dict[str, Any]]:
    # Spans count bytes, not characters.
    words = re.finditer(rb"\S+", code.encode())
    return [
        {"text": word[0].decode(), "start": word.start(), "end": word.end(), "category": category(word[0])}
        for word in words
    ]


def category(word: bytes) -> str:
    return "variable name" if re.search(rb"\w", word) else "punctuation"


def main() -> None:
    language = json.loads(os.environ["DISTRACT_MANIFEST"])["tokenize"]["language"] or "java"
    samples = pyarrow.parquet.read_table(Path(os.environ["DISTRACT_RUN"], "ingest", "samples")).to_pylist()
    rows = [
        {
            "sample_id": sample["sample_id"],
            "language": sample["language"] or language,
            "scheme": "token",
            "source": sample["code"],
            "units": units(sample["code"]),
        }
        for sample in samples
    ]
    out = Path(os.environ["DISTRACT_OUT"], "units", "all.parquet")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), out)


if __name__ == "__main__":
    main()
