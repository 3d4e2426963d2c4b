"""One bar, which follows the stages: a widget in Jupyter if ipywidgets is installed, and text anywhere else."""

import sys
import warnings
from functools import cache
from typing import Any

from distract._imports import preload

# Work is only ever counted between two stages when a function is asked again about its stored answers.
_BETWEEN_STAGES = "checking the stored answers"
# Its notes each name the round that the bar is about to count.
_STAGE_WITH_ROUNDS = "intervene"


class Progress:
    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._stage = _BETWEEN_STAGES
        self._title = _BETWEEN_STAGES
        self._bar: Any = None

    def show(self, event: dict[str, Any]) -> None:
        if not self._is_shown:
            return
        match event["kind"]:
            case "begin":
                self._stage = self._title = event["stage"]
                if event["reason"]:
                    self._write(f"{self._stage}: running ({event['reason']})")
            case "start":
                self._start(event["done"], event["total"])
            case "advance" if self._bar is not None:
                self._bar.update(event["samples"])
            case "end":
                self._stage = self._title = _BETWEEN_STAGES
            case "note" if self._stage == _STAGE_WITH_ROUNDS:
                self._title = f"{self._stage}: {event['message']}"
            case "note":
                self._write(f"note: {event['message']}")

    def make_room(self) -> None:
        """Clears a terminal's line, for something else to be written there. The bar comes back by itself."""
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        if self._bar is not None:
            # A widget that is closed before it is full would stay on the page, in red.
            self._bar.total = self._bar.n
            self._bar.close()
            self._bar = None

    def _start(self, done: int, total: int | None) -> None:
        if self._bar is None:
            # Samples finish in bursts, so the mean rate predicts better than a recent one.
            self._bar = _tqdm()(desc=self._title, total=total, unit=" samples", leave=False, miniters=0, smoothing=0)
        self._bar.set_description_str(self._title, refresh=False)
        self._bar.reset(total)
        # To reset, no total means the old one.
        self._bar.total = total
        self._bar.initial = done
        self._bar.update(done)

    def _write(self, line: str) -> None:
        _tqdm().write(line, file=sys.stderr)


@cache
def _tqdm() -> Any:
    with warnings.catch_warnings():
        # Without ipywidgets, tqdm warns and then draws a bar of text, which serves as well.
        warnings.filterwarnings("ignore", "IProgress not found")
        # tqdm would import multiprocessing only on drawing.
        preload("tqdm.auto", "multiprocessing")
    from tqdm.auto import tqdm

    return tqdm
