from collections.abc import Callable
from pathlib import Path
from typing import Any

import datasets
import pandas
import polars
import pyarrow
import pytest
from conftest import run_briefly
from planted import records

import distract

ROWS = records(6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: iter(ROWS),
        lambda: pandas.DataFrame(ROWS).set_index("idx"),
        lambda: pandas.DataFrame(ROWS).drop(columns="idx").rename_axis("idx"),
        lambda: pandas.DataFrame(ROWS, index=[9, 9, 3, 2, 1, 0]).astype({"target": bool, "project": "category"}),
        lambda: pandas.DataFrame(ROWS).assign(mixed=[1, "a", None, 2.5, [3], object()]),
        lambda: pandas.DataFrame(ROWS).to_dict("list"),
        lambda: polars.DataFrame(ROWS),
        lambda: pyarrow.Table.from_pylist(ROWS),
        lambda: datasets.Dataset.from_list(records(9)[::-1]).select(range(8, 2, -1)),
    ],
)
def test_every_kind_of_table_gives_the_same_samples(tmp_path: Path, make: Callable[[], Any]) -> None:
    samples = run_briefly(tmp_path, data=make()).table("ingest/samples")
    expected = [[str(row["idx"]), row["func"], str(row["target"])] for row in ROWS]
    assert samples[["sample_id", "code", "label"]].values.tolist() == expected


@pytest.mark.parametrize("kind", ["float64", "Int64", "boolean", "category", "object"])
def test_a_missing_label_is_no_label_and_leaves_the_others_whole_numbers(tmp_path: Path, kind: str) -> None:
    frame = pandas.DataFrame(ROWS).assign(target=pandas.Series([1, 0, None, 1, 0, 1]).astype(kind))
    labels = run_briefly(tmp_path, data=frame).table("ingest/samples").label
    assert labels.fillna("none").tolist() == ["1", "0", "none", "1", "0", "1"]


def test_a_key_that_the_first_row_lacks_is_still_a_column(tmp_path: Path) -> None:
    rows = [{"code": ROWS[0]["func"]}, {"code": ROWS[1]["func"], "label": 1}]
    assert run_briefly(tmp_path, data=rows, fields=None).table("ingest/samples").label.iloc[1] == "1"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        (7, "type int"),
        (ROWS[0]["func"], "text, and not a path"),
        ([ROWS[0], 7], "row 2"),
        (ROWS[0], "not a column"),
        ({"func": ["a"], "idx": [1, 2]}, "differ in length"),
        ([{"func": "\ud800"}], "not valid Unicode"),
        (pandas.DataFrame([["a", "b"]], columns=["func", "func"]), "two columns"),
        (datasets.DatasetDict(test=datasets.Dataset.from_list(ROWS)), r"splits \(test\)"),
        ([{"source": "int x;"}], "found: source"),
    ],
)
def test_unusable_data_is_refused_with_the_reason(tmp_path: Path, data: Any, message: str) -> None:
    with pytest.raises(distract.DistractError, match=message):
        run_briefly(tmp_path, data=data)


def test_a_hugging_face_datasets_transform_is_applied(tmp_path: Path) -> None:
    def rename(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        codes = [code.replace("copy_", "move_") for code in batch["func"]]
        return {"func": codes, "input_ids": [[1, 2]] * len(codes)}

    dataset = datasets.Dataset.from_list(records(6)).with_transform(rename)
    samples = run_briefly(tmp_path, data=dataset).table("ingest/samples")
    assert samples.code.tolist() == [row["func"].replace("copy_", "move_") for row in records(6)]
    assert samples.label.tolist() == [str(row["target"]) for row in records(6)]
