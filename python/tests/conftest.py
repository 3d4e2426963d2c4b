"""These tests are of the installed wheel, and not of the sources beside them. Its command must be on the PATH."""

import subprocess
from pathlib import Path
from typing import Any

import pandas
import pytest
from planted import FIELDS, SETTINGS, Counting, predict, records

import distract

REPOSITORY = Path(__file__).resolve().parents[2]


def run(
    out: Path | None, model: Any = predict, data: Any = None, settings: dict[str, Any] | None = None, **arguments: Any
) -> distract.Study:
    data = pandas.DataFrame(records()) if data is None else data
    arguments = {"fields": FIELDS, "language": "c", "progress": False} | arguments
    return distract.run(data, model=model, out=out, settings=SETTINGS | (settings or {}), **arguments)


def run_briefly(
    out: Path | None, model: Any = predict, data: Any = None, settings: dict[str, Any] | None = None, **arguments: Any
) -> distract.Study:
    data = records(6) if data is None else data
    return run(out, model, data, {"reduce.max_tests": 3} | (settings or {}), intervene=False, **arguments)


def command(*words: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["distract", *map(str, words)], capture_output=True, text=True)


def assert_same_results(study: distract.Study, other: distract.Study) -> None:
    assert study.tables == other.tables
    for name in study.tables:
        pandas.testing.assert_frame_equal(study.table(name), other.table(name), obj=name)


@pytest.fixture(scope="session")
def counted(tmp_path_factory: pytest.TempPathFactory) -> tuple[distract.Study, int]:
    """The planted model's study, which no test may change, and the number of programs that it took."""
    model = Counting()
    study = run(tmp_path_factory.mktemp("runs") / "planted", model, settings={"report.label_names": {0: "safe"}})
    return study, model.asked


@pytest.fixture
def study(counted: tuple[distract.Study, int]) -> distract.Study:
    return counted[0]
