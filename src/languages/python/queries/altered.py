"""Alters a value within its type. A `Result` mutant passes one value through `altered`.

No check of type, of None, or that something is not empty can tell the result from the original.
"""

from __future__ import annotations

import collections
import contextlib
import copy
import datetime
import enum
import functools
import inspect
import math
import numbers
import pathlib
import types
from collections.abc import AsyncIterator, Iterator
from typing import Any

MAX_DEPTH = 4


def altered(value: Any, depth: int = 0) -> Any:
    """Return a different value of the same type, or else `value`, which is never changed."""
    if value is None or depth > MAX_DEPTH:
        return value
    with contextlib.suppress(Exception):
        for alter in (_scalar, _container, _deferred, _record):
            result = alter(value, depth + 1)
            if result is not None:
                return result if type(result) is type(value) or alter is _deferred else value
    return value


def _scalar(value: Any, _depth: int) -> Any:
    kind = type(value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, enum.Enum):
        return next((member for member in kind if member is not value), value)
    if isinstance(value, float) and not abs(value) < 1000:
        # One more would be lost in rounding, or within a relative tolerance.
        return kind(value / 2 if math.isfinite(value) else 1)
    if isinstance(value, numbers.Number):
        number: Any = value
        return kind(number - 1 if number.real < 0 else number + 1)
    if isinstance(value, str):
        return kind(value.swapcase() + "X")
    if isinstance(value, (bytes, bytearray)):
        return kind(value.swapcase() + b"X")
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=1, seconds=3661)
    if isinstance(value, datetime.time):
        return value.replace(hour=(value.hour + 1) % 24)
    if isinstance(value, pathlib.PurePath):
        return value.parent / ("X" + value.name)
    if isinstance(value, range):
        return range(value.start + 1, value.stop + 2, value.step)
    return None


def _container(value: Any, depth: int) -> Any:
    if isinstance(value, tuple):
        # A tuple keeps its length, since callers unpack it.
        items = [altered(item, depth) for item in value] or [0]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, (set, frozenset)):
        members = {altered(item, depth) for item in value}
        return type(value)(members | value if members - value else value | {len(value)})
    if isinstance(value, (list, collections.deque)):
        longer = copy.copy(value)
        longer.clear()
        longer.extend(_items(iter(value), depth))
        return longer
    if isinstance(value, dict):
        changed = copy.copy(value)
        for key, item in value.items():
            changed[key] = altered(item, depth)
        if all(changed[key] is item for key, item in value.items()):
            last_key, last = next(reversed(list(value.items())), ("", 1))
            changed[altered(last_key, depth)] = last
        return changed
    return None


def _items(items: Iterator[Any], depth: int) -> Iterator[Any]:
    """Yield each item altered, and then one more."""
    last: Any = 0
    for item in items:
        last = altered(item, depth)
        yield last
    yield last


def _deferred(value: Any, depth: int) -> Any:
    """Alter what an iterator, coroutine or function gives later."""

    async def awaited() -> Any:
        return altered(await value, depth)

    async def streamed() -> AsyncIterator[Any]:
        async for item in value:
            yield altered(item, depth)

    def called(*args: Any, **kwargs: Any) -> Any:
        return altered(value(*args, **kwargs), depth)

    if inspect.iscoroutine(value):
        return awaited()
    if inspect.isasyncgen(value):
        return streamed()
    if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
        return _items(value, depth)
    if isinstance(value, types.FunctionType) and not inspect.iscoroutinefunction(value):
        return functools.wraps(value)(called)
    if isinstance(value, types.MethodType):
        return types.MethodType(altered(value.__func__, depth), value.__self__)
    return None


def _record(value: Any, depth: int) -> Any:
    """Alter the fields of a copy. Copying what owns a resource could release it twice."""
    if isinstance(value, (type, types.ModuleType)) or hasattr(value, "__del__"):
        return None
    names = list(getattr(value, "__dict__", ()))
    names += [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    fields = {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    changes = {name: altered(field, depth + 1) for name, field in fields.items()}
    changes = {name: field for name, field in changes.items() if field is not fields[name]}
    twin = copy.copy(value) if changes else value
    if twin is not value:
        for name, field in changes.items():
            object.__setattr__(twin, name, field)
    return twin
