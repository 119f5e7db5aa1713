"""Turns results into source text that a test can compare them with."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import datetime
import decimal
import dis
import enum
import fractions
import functools
import io
import itertools
import math
import os
import pathlib
import re
import sys
import types
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import tw_trees
from tw_api import Api
from tw_fixtures import Stage, quoted

MAX_ITEMS = 40
MAX_LENGTH = 600
MAX_PARTS = 4
# The cells of a linked list lead back to one another without end.
MAX_NESTING = 3
ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|<(function|class|locals|lambda|built-in|\w*Mock)\b|\bStoppedDate")
QUESTION = re.compile(r"(is|has)_|(empty|full|locked|done|closed)$")
DATES = (datetime.date, datetime.time, datetime.timedelta)
BY_REPR = (bool, type(None), decimal.Decimal, fractions.Fraction, uuid.UUID, pathlib.PurePosixPath)


class Opaque(Exception):
    """No source text stands for this value."""


def is_nan(value: object) -> bool:
    """It equals nothing, not even a copy of itself."""
    return value.is_nan() if isinstance(value, decimal.Decimal) else isinstance(value, float) and math.isnan(value)


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default_factory() if field.default_factory in (list, dict, set) else field.default


def is_of_numpy(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic))


@functools.lru_cache(None)
def only_reads(code: types.CodeType, parameters: int) -> bool:
    acts = (it.opname.startswith(("CALL", "STORE", "DELETE", "RAISE")) for it in dis.get_instructions(code))
    return code.co_argcount == parameters and not any(acts)


@functools.lru_cache(None)
def questions(kind: type) -> list[str]:
    """The methods that are named like a question, take nothing, and only read the object's fields."""
    codes = {name: getattr(getattr(kind, name, None), "__code__", None) for name in dir(kind) if QUESTION.match(name)}
    return [name for name, code in codes.items() if code and only_reads(code, 1)]


def parts(whole: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in itertools.islice(whole.items(), MAX_PARTS):
        if type(key) in (int, str):
            yield f"{{0}}[{key if type(key) is int else quoted(key)}]", lambda value=value: value


def of_future(future: Any) -> Iterator[tuple[str, Any]]:
    has_ended = future.done() and not future.cancelled()
    error = future.exception() if has_ended else None
    # These come of an input that makes no sense, and their words are the interpreter's.
    if isinstance(error, (TypeError, AttributeError)):
        return
    if error:
        yield "str({0}.exception())", lambda: str(error)
    elif has_ended and future.result() is not None:
        yield "{0}.result()", future.result
    yield "{0}.done()", future.done


class Observer:
    def __init__(self, api: Api, stage: Stage) -> None:
        self.api, self.stage = api, stage
        self.may_consume = False
        self.nesting = 0

    def state(self, subjects: dict[str, Any]) -> list[dict[str, str]]:
        # Looking into an iterator uses it up, which only a result can bear.
        self.may_consume = "" in subjects
        return [
            {"subject": name, "view": view, "value": text}
            for name, value in subjects.items()
            for view, text in self.views_of_subject(value, is_result=not name)
        ]

    def shared(self) -> list[dict[str, str]]:
        """What a test can see of the variables that the probe has set or replaced."""
        variables = self.stage.variables
        looks = [it for holder, name, _ in variables.replaced.values() for it in self.windows(holder, name)]
        for name in variables.given:
            looks.append(("os", f"{{0}}.environ.get({quoted(name)})", functools.partial(os.environ.get, name)))
        return [
            {"subject": subject, "view": view, "value": text}
            for subject, form, look in looks
            for view, text in self.through([(form, look)], 1)
        ]

    def windows(self, holder: Any, name: str) -> Iterator[tuple[str, str, Any]]:
        """The variable itself if it is public, and the functions that take nothing and only read it."""
        for subject, it in self.api.scope.items():
            is_sibling = type(it) is types.FunctionType and it.__globals__ is vars(holder)
            if it is holder and not name.startswith("_"):
                yield subject, f"{{0}}.{name}", functools.partial(getattr, holder, name)
            elif is_sibling and name in it.__code__.co_names and only_reads(it.__code__, 0):
                yield subject, "{0}()", it

    def replacements(self, value: Any) -> list[str]:
        """Source for what a test can put in the place of a variable that held `value`."""
        with contextlib.suppress(Opaque):
            return [("frozenset({})" if type(value) is frozenset else "{}").format(self.literal(value))]
        return [self.literal(type(value)())] if type(value) in (list, dict, set) else []

    def views_of_subject(self, value: Any, is_result: bool) -> list[tuple[str, str]]:
        # Of a large record that a call changed, a reader wants only the fields that differ.
        is_large = not is_result and len(getattr(value, "__dataclass_fields__", ())) > MAX_PARTS
        found = self.through(self.looks(value, 0), 1) if is_large else self.views(value, 0)
        if isinstance(value, pathlib.Path) and self.stage.source(value):
            return found * is_result + self.through(self.stage.looks(value), 1)
        if is_result and self.stage.has_order_by_chance():
            in_order = self.through([("sorted({0})", lambda: sorted(value))] * isinstance(value, list), 1)
            return in_order + [it for it in found if isinstance(value, (int, set))]
        is_built = is_result and self.api.owns(type(value)) and self.api.can_name(type(value))
        if is_built and [view for view, _ in found] != ["{0}"]:
            found.append((f"isinstance({{0}}, {type(value).__name__})", "True"))
        return found

    def argument(self, value: object) -> str:
        """Source that makes the value, though it may not compare equal to it."""
        if is_of_numpy(value) and "np" in self.api.scope:
            return f"np.array({self.literal(getattr(value, 'tolist')())})"  # noqa: B009
        return self.literal(value)

    def echo(self, value: object) -> str | None:
        try:
            return self.checked(repr(value))
        except Exception:
            return None

    def checked(self, text: str) -> str:
        if len(text) > MAX_LENGTH or ADDRESS.search(text) or self.api.roots[0][:-1] in text or self.stage.root in text:
            raise Opaque
        return text

    def literal(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if kind in (str, bool, int) and value.__sizeof__() < 64 and not self.stage.folders:
            return self.checked(repr(value))
        if depth > 6 or is_nan(value):
            raise Opaque
        if self.stage.folders and isinstance(value, (str, pathlib.Path)) and self.stage.source(value):
            return ("str({})" if isinstance(value, str) else "{}").format(self.stage.source(value))
        if isinstance(value, pathlib.Path) and self.api.scope.get("Path") is pathlib.Path:
            return self.checked(f"Path({quoted(value)})")
        if isinstance(value, enum.Enum):
            if not self.api.can_name(kind) or value.name not in kind.__members__:
                raise Opaque
            return f"{kind.__name__}.{value.name}"
        if kind in BY_REPR:
            return self.checked(repr(value))
        if isinstance(value, float):
            return float.__repr__(value) if math.isfinite(value) else f'float("{value}")'
        if isinstance(value, int) and value.bit_length() < 256:
            return int.__repr__(value)
        if isinstance(value, (str, bytes)) and len(value) < MAX_LENGTH:
            return self.checked((str if isinstance(value, str) else bytes).__repr__(value))
        is_date = isinstance(value, DATES) and kind.__module__ in ("datetime", "freezegun.api", "tw_clock")
        if is_date and getattr(value, "tzinfo", None) in (None, datetime.timezone.utc):
            return re.sub(r"^(?:Fake|Stopped)(\w+)", lambda it: f"datetime.{it[1].lower()}", repr(value))
        if isinstance(value, type) and self.api.can_name(value):
            return value.__name__
        return self.checked(self.collection(value, depth + 1))

    def collection(self, value: Any, depth: int) -> str:
        kind = type(value)
        if dataclasses.is_dataclass(kind) and self.api.can_name(kind):
            fields = dataclasses.fields(kind)
            if kind.__eq__ is object.__eq__ or not all(it.init and it.compare for it in fields):
                raise Opaque
            given = ((it, getattr(value, it.name)) for it in fields)
            pairs = (f"{it.name}={self.literal(v, depth)}" for it, v in given if v != default_of(it))
            return f"{kind.__name__}({', '.join(pairs)})"
        if not isinstance(value, (list, tuple, set, frozenset, dict)) or len(value) > MAX_ITEMS:
            raise Opaque
        if self.api.owns(kind) and not isinstance(value, tuple):
            raise Opaque
        if kind.__module__ == "unittest.mock" and isinstance(value, tuple):
            name, given, named = value
            options = (f"{key}={self.literal(it, depth)}" for key, it in named.items())
            return f"call{'.' * bool(name)}{name}({', '.join([*(self.literal(it, depth) for it in given), *options])})"
        items = [self.literal(item, depth) for item in value]
        if isinstance(value, dict):
            values = (self.literal(item, depth) for item in value.values())
            return "{" + ", ".join(map("{}: {}".format, items, values)) + "}"
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"

    def views(self, value: Any, depth: int) -> list[tuple[str, str]]:
        """Ways to look at a value, as forms around `{0}`, each with what it shows."""
        with contextlib.suppress(Opaque):
            return [("{0}", self.literal(value))]
        if depth > 1 or isinstance(value, (str, bytes, int)):
            return []
        if isinstance(value, (list, tuple)) and not self.api.owns(type(value)):
            return self.views_of_items(value, depth) if self.nesting < MAX_NESTING else []
        return self.through(self.looks(value, depth), depth + 1)

    def views_of_items(self, items: list[Any] | tuple[Any, ...], depth: int) -> list[tuple[str, str]]:
        self.nesting += 1
        try:
            alike = self.each(items, depth) if len(set(map(type, items))) == 1 or len(items) > MAX_PARTS else []
            return alike or self.through(parts(dict(enumerate(items))), depth)
        finally:
            self.nesting -= 1

    def through(self, looks: Iterable[tuple[str, Any]], depth: int) -> list[tuple[str, str]]:
        found = []
        for form, look in looks:
            with contextlib.suppress(Exception):
                found += [(view.replace("{0}", form), it) for view, it in self.views(look(), depth)]
        return found

    def each(self, items: list[Any] | tuple[Any, ...], depth: int) -> list[tuple[str, str]]:
        if len(items) > MAX_ITEMS:
            return []
        seen = [dict(self.views(item, depth)) for item in items]
        shared = [view for view in seen[0] if all(view in other for other in seen)]
        return [
            (
                f"[{view.replace('{0}', 'item')} for item in {{0}}]",
                f"[{', '.join(it[view] for it in seen)}]",
            )
            for view in shared
            if " for item in " not in view
        ] + [("len({0})", str(len(items)))] * (depth > 0)

    def looks(self, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
        kind: Any = type(value)
        trees: Any = tw_trees.module_of(kind)
        if trees and not tw_trees.is_sound(value, trees):
            return
        if isinstance(value, re.Pattern):
            yield "{0}.pattern", lambda: value.pattern
        elif kind.__module__ == "unittest.mock":
            yield "{0}.mock_calls", lambda: list(value.mock_calls)
        elif is_of_numpy(value):
            yield "{0}.tolist()" if value.ndim else "{0}.item()", value.tolist
        elif trees and not hasattr(trees, "unparse") and "astunparse" in self.api.scope:
            yield "astunparse.unparse({0}).strip()", lambda: self.api.scope["astunparse"].unparse(value).strip()
        elif trees and self.api.scope.get("ast") is trees:
            show = "unparse" if hasattr(trees, "unparse") else "dump"
            yield f"ast.{show}({{0}})", lambda: getattr(trees, show)(value)
        elif isinstance(value, (io.StringIO, io.BytesIO)):
            yield "{0}.getvalue()", value.getvalue
        elif isinstance(value, BaseException) and not self.api.owns(kind):
            yield "str({0})", lambda: str(value)
        elif kind is dict:
            yield from parts(value)
            yield "list({0})", lambda: list(value)
        elif isinstance(value, (asyncio.Future, concurrent.futures.Future)):
            yield from of_future(value)
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            yield from ((f"{{0}}.{name}", functools.partial(getattr, value, name)) for name in value._fields)
        elif isinstance(value, Mapping):
            yield "dict({0})", lambda: dict(value)
        elif self.may_consume if isinstance(value, Iterator) else isinstance(value, Collection):
            yield "list({0})", lambda: list(itertools.islice(value, MAX_ITEMS + 1))
        elif isinstance(value, re.Match):
            yield "{0}.group()", value.group
        elif kind.__str__ is not object.__str__ and not self.api.owns(kind) and not callable(value):
            yield "str({0})", lambda: str(value)
        if not self.api.owns(kind) and kind is not types.SimpleNamespace:
            return
        yield from ((f"{{0}}.{name}()", getattr(value, name)) for name in (questions(kind) if depth == 0 else ()))
        if kind.__str__ is not object.__str__:
            yield "str({0})", lambda: str(value)
        slots = (name for base in kind.__mro__ for name in getattr(base, "__slots__", ()))
        for stored in (*getattr(value, "__dict__", ()), *slots):
            # A property may do anything, so only one that fronts a stored value is read.
            name = stored.lstrip("_")
            if name == stored or isinstance(getattr(kind, name, None), property):
                yield f"{{0}}.{name}", lambda name=name: getattr(value, name)
        if depth == 0 and kind.__repr__ not in (object.__repr__, types.SimpleNamespace.__repr__):
            yield "repr({0})", lambda: repr(value)
