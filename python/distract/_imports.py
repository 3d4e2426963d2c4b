"""Importing the large libraries when they are first needed, since the command imports this package and needs none."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


def preload(*modules: str) -> None:
    """Imports modules so that Ctrl-C cannot cut that short. A half-imported package is unusable until a restart."""
    # Another thread would be out of Ctrl-C's reach too, but pyarrow 25.0.0 crashes once its importing thread has ended.
    for module in modules:
        if module not in sys.modules:
            with _ctrl_c_held():
                import_module(module)


def preload_tables() -> None:
    # One by one, so that Ctrl-C has less to wait for. pyarrow would import its datasets only on reading a file.
    preload("numpy", "pyarrow", "pandas", "pyarrow.parquet", "pyarrow.dataset")


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(signal.SIGINT, None)
