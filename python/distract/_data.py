"""A user's table, as Arrow, in a Parquet file that the `ingest` stage reads like any other."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distract._imports import preload_tables
from distract.errors import ManifestError

if TYPE_CHECKING:
    import pandas
    import pyarrow

_ACCEPTED = "a pandas, Polars or Arrow table, a Hugging Face dataset, a list of dicts, or a path"


@contextmanager
def as_parquet(data: Any) -> Iterator[Path]:
    """A temporary file with the table's rows."""
    preload_tables()
    import pyarrow.parquet

    table = _as_arrow(data)
    if table.num_rows == 0:
        raise ManifestError("the data has no rows")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.parquet"
        try:
            pyarrow.parquet.write_table(table.replace_schema_metadata(None), path)
        except pyarrow.ArrowNotImplementedError as error:
            raise ManifestError(f"the data has a column that Parquet cannot hold ({error}); drop it") from None
        yield path


def _as_arrow(data: Any) -> "pyarrow.Table":
    import pandas
    import pyarrow

    if isinstance(data, pandas.Series):
        data = list(data)
    if isinstance(data, pandas.DataFrame):
        return _of_pandas(data)
    if isinstance(data, Mapping):
        if any(hasattr(split, "with_format") for split in data.values()):
            raise ManifestError(f"the data has splits ({', '.join(map(str, data))}); choose one, as in data['test']")
        return _of_columns(data.items())
    if hasattr(data, "with_format") and hasattr(data, "num_rows"):
        return _of_hugging_face(data)
    if hasattr(data, "to_arrow"):
        return data.to_arrow()
    if hasattr(data, "__arrow_c_stream__") or isinstance(data, pyarrow.RecordBatch):
        return pyarrow.table(data)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return _of_rows(list(data))
    raise ManifestError(f"the data is of the type {type(data).__name__}, and must be {_ACCEPTED}")


def _of_hugging_face(dataset: Any) -> "pyarrow.Table":
    """The rows as indexing gives them. The dataset's own table lacks its selections, shuffles and transform."""
    stored = dataset.with_format("arrow")[:]
    if dataset.format["type"] != "custom":
        return stored
    # Row by row, as training reads them: a transform may pad a batch to its longest, or treat it as one.
    changed: dict[str, list[Any]] = {}
    for number in range(dataset.num_rows):
        for name, value in dataset[number].items():
            value = value.tolist() if hasattr(value, "tolist") else value
            # What a transform adds for a network, such as input_ids, is no field of a sample.
            if name in stored.column_names or isinstance(value, str | int | float | None):
                changed.setdefault(name, []).append(value)
    return _of_columns(({name: stored[name] for name in stored.column_names} | changed).items())


def _of_pandas(frame: "pandas.DataFrame") -> "pyarrow.Table":
    named = _index_columns(frame)
    return _of_columns((frame.reset_index(level=named) if named else frame).items())


def _index_columns(frame: "pandas.DataFrame") -> list[Any]:
    """An index that has a name is a column, and often the id."""
    return [name for name in frame.index.names if name is not None and name not in frame.columns]


def with_index_of(data: Any, frame: "pandas.DataFrame") -> "pandas.DataFrame":
    """A frame that has a row for each of the data's, under the data's index. pandas assigns columns by the index."""
    import pandas

    if isinstance(data, pandas.DataFrame):
        return frame.drop(columns=[str(name) for name in _index_columns(data)]).set_axis(data.index)
    return frame.set_axis(data.index) if isinstance(data, pandas.Series) else frame


def _of_rows(rows: list[Any]) -> "pyarrow.Table":
    if all(isinstance(row, str) for row in rows):
        return _of_columns([("code", rows)])
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, Mapping):
            raise ManifestError(f"row {number} of the data is of the type {type(row).__name__}, and must be a dict")
    names = dict.fromkeys(name for row in rows for name in row)
    return _of_columns((name, [row.get(name) for row in rows]) for name in names)


def _of_columns(columns: Iterable[tuple[Any, Any]]) -> "pyarrow.Table":
    import pyarrow

    arrays = {}
    for name, values in columns:
        if str(name) in arrays:
            raise ManifestError(f'the data has two columns that are called "{name}"; rename one')
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ManifestError(f'the data\'s "{name}" is one value, and not a column; pass a list of dicts')
        try:
            arrays[str(name)] = _array(values)
        except UnicodeError as error:
            raise ManifestError(f'the column "{name}" holds text that is not valid Unicode: {error}') from None
    if len({len(array) for array in arrays.values()}) > 1:
        raise ManifestError("the data's columns differ in length")
    return pyarrow.table(arrays)


def _array(values: Any) -> "pyarrow.Array":
    import pandas
    import pyarrow

    if isinstance(values, pyarrow.ChunkedArray):
        return values
    try:
        return pyarrow.array(values, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError):
        # Values of mixed types, or of a type that Arrow lacks, become text, as they would in a CSV file.
        return pyarrow.array([None if pandas.isna(value) is True else str(value) for value in values], "string")
