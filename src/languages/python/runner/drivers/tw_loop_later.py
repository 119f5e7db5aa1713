"""Moves this process to a later date and another host, for a rerun that shows what a test leans on.

The classes of `datetime` stay the same objects, so that no type check, pickle or extension notices.
"""

from __future__ import annotations

import datetime
import gc
import importlib.util
import os
import socket
import sys
import time
from typing import Any, Callable

HOST = "localhost"


class Builtin:
    """Like the function that it replaces, it does not become a method when a class holds it."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def replace(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the real function before its arguments."""
    real = getattr(owner, name)
    setattr(owner, name, Builtin(name, lambda *arguments: wrapper(real, *arguments)))


def move_clock(days: int) -> None:
    seconds, real_time = days * 86_400, time.time

    def now() -> float:
        return real_time() + seconds

    replace(time, "time", lambda _: now())
    replace(time, "time_ns", lambda real: real() + seconds * 10**9)
    for name in ("localtime", "gmtime", "ctime"):
        replace(time, name, lambda real, at=None: real(now() if at is None else at))
    replace(time, "strftime", lambda real, form, at=None: real(form, at or time.localtime()))
    # Their attributes cannot be set, but the dictionaries behind them can.
    of_date, of_datetime = (gc.get_referents(vars(it))[0] for it in (datetime.date, datetime.datetime))
    of_date["today"] = classmethod(lambda kind: kind.fromtimestamp(time.time()))
    of_datetime["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(now(), tz))
    of_datetime["utcnow"] = classmethod(lambda kind: kind.utcfromtimestamp(now()))
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def install(days: int) -> None:
    replace(socket, "gethostname", lambda real: real() and HOST)
    replace(os, "uname", lambda real: os.uname_result((*real()[:1], HOST, *real()[2:])))
    # time-machine rewrites the native functions in place, and would take these for them.
    if sys.implementation.name == "cpython" and not importlib.util.find_spec("time_machine"):
        move_clock(days)
