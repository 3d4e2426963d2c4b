"""A digest of a function's code, by which an edit is noticed even if it changes very few answers."""

import dis
import functools
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any


def digest_of_code(*functions: Any) -> str:
    """It covers the functions, and those functions and classes of the same modules or of the notebook that they use.

    Comments, layout and the names of the functions do not count. Nor does data, such as weights or a count of calls.
    """
    pending = _holders(*(function for function in functions if function is not None))
    modules = {"__main__", *(holder.__module__ for holder in pending)}
    seen = set()
    hasher = hashlib.sha256()
    while pending:
        holder = pending.pop()
        if id(holder) in seen or holder.__module__ not in modules:
            continue
        seen.add(id(holder))
        if inspect.isfunction(holder):
            hasher.update(repr(_essence(holder.__code__)).encode())
            pending.extend(_holders(*_used_by(holder)))
        else:
            pending.extend(_holders(*holder.__bases__, *vars(holder).values()))
    return hasher.hexdigest()[:16]


def _holders(*values: Any) -> list[Any]:
    """The functions and classes that hold the values' code."""
    holders = []
    for value in values:
        if isinstance(value, functools.partial):
            holders += _holders(value.func, *value.args, *value.keywords.values())
        elif inspect.ismethod(value):
            holders += _holders(value.__self__, value.__func__)
        elif isinstance(value, staticmethod | classmethod):
            holders += _holders(value.__func__)
        elif inspect.isfunction(value) or inspect.isclass(value):
            holders.append(value)
        else:
            # An object may be a wrapper around a function.
            holders += [type(value), *filter(inspect.isfunction, getattr(value, "__dict__", {}).values())]
    return holders


def _essence(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return constant.co_code, constant.co_names, [_essence(inner) for inner in constant.co_consts]
    # A set's order differs from one process to the next.
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def _used_by(function: Any) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            # Its variable has no value yet.
            continue
    yield from (function.__globals__.get(name) for name in _global_names(function.__code__))


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
