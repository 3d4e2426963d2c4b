"""Waiting for a task that Rust performs on another thread, and answering its questions on this one."""

import json
import numbers
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from distract._function import Function, Program
from distract._native import Job
from distract._progress import Progress
from distract.errors import DistractWarning, ManifestError, RunError

# How long Ctrl-C may be kept waiting for a task to end.
_STOP_SECONDS = 0.3
# Tasks that were stopped in the middle of something long, and may still hold their run's lock.
_stopping: dict[Path, Job] = {}


def perform(
    task: dict[str, Any],
    *,
    function: Function | None = None,
    out: Path | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """The result of one of the tasks in crates/front/python/src/tasks.rs. `out` is the run that it writes to."""
    if jobs is not None:
        check_count("jobs", jobs)
    if out is not None and out in _stopping:
        while not _stopping[out].wait_for_end():
            pass
        del _stopping[out]

    display = Progress(is_shown=progress)
    job = Job(to_json(task), jobs)
    try:
        while (event := json.loads(job.next_event()))["kind"] != "done":
            _act_on(event, job, function, display)
        return event["result"]
    except BaseException:
        _stop(job, out)
        raise
    finally:
        display.close()


def check_count(name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ManifestError(f"{name} must be a whole number above 0, not {value!r}")


def _act_on(event: dict[str, Any], job: Job, function: Function | None, display: Progress) -> None:
    match event["kind"]:
        case "predict" if function is not None:
            _answer(job, function.replies, event["programs"])
        case "count" if function is not None:
            _answer(job, function.lengths, event["programs"])
        case "warning":
            display.make_room()
            # It is put down to the user's line, which called us through one public function.
            warnings.warn(event["message"], DistractWarning, stacklevel=4)
        case "failed":
            raise (ManifestError if event["is_wrong_call"] else RunError)(event["message"])
        case _:
            display.show(event)


def _answer(job: Job, ask: Callable[[list[Program]], list[Any]], programs: list[Program]) -> None:
    try:
        reply = ask(programs)
    except Exception:
        job.fail()
        raise
    job.reply(json.dumps(reply))


def _stop(job: Job, out: Path | None) -> None:
    job.stop()
    if out is not None:
        _stopping[out] = job
    deadline = time.monotonic() + _STOP_SECONDS
    while not job.wait_for_end() and time.monotonic() < deadline:
        pass


def to_json(task: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, set | frozenset):
            return sorted(value)
        # NumPy's and pandas' numbers and arrays.
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"{value!r} is not text, a number, a list or a dict")

    try:
        return json.dumps(task, default=plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ManifestError(f"a wrong argument or setting: {error}") from None
