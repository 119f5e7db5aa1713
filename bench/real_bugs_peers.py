"""Runs a peer on one Python module, and prints each failure that it finds as a test, one JSON object a line.

    python real_bugs_peers.py ghostwriter|crosshair MODULE

Hypothesis's ghostwriter writes properties, which are then run. CrossHair checks contracts, and these packages
have none, so it is asked for inputs that cover each function, and an input that raises is its finding.
Failures of one function with one type of error count once. Time is that of the processor, so load costs nothing.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import json
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

SECONDS = 120
#: What the `repr` of a float may name.
FLOATS = "from math import inf, nan\n"


class OutOfTime(BaseException):
    pass


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)
    try:
        with contextlib.suppress(OutOfTime), contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def output_of(*command: str) -> str:
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_CPU, (SECONDS, SECONDS))
    python = [sys.executable, "-u", "-m"]
    return subprocess.run([*python, *command], stdout=subprocess.PIPE, text=True, preexec_fn=limit, check=False).stdout


def ghostwriter(module: str) -> Iterator[tuple[str, str]]:
    source = importlib.import_module("hypothesis.extra.ghostwriter").magic(importlib.import_module(module))
    # It leaves out some imports, which a user would add.
    own_names = f"globals().update(vars(__import__('importlib').import_module({module!r})), __name__=__name__)"
    source = f"from types import NoneType\n{own_names}\n{source}"
    names: dict[str, Any] = {"__name__": "ghostwritten"}
    exec(source, names)
    tests = {name: it for name, it in names.items() if name.startswith("test_") and hasattr(it, "hypothesis")}
    for name, test in tests.items():
        failures: dict[type, str] = {}
        test.hypothesis.inner_test = noting(test.hypothesis.inner_test, failures)
        with time_limit(SECONDS / len(tests)), contextlib.suppress(Exception):
            test()
        for arguments in failures.values():
            call = f"{name}.hypothesis.inner_test(**{arguments})"
            yield name.split("_", 2)[-1], f"{source}\n{FLOATS}\ndef test_claim():\n    {call}\n"


def noting(check: Callable[..., None], failures: dict[type, str]) -> Callable[..., None]:
    """`check`, which notes the last arguments, and so the most shrunk, that gave each type of error."""

    @functools.wraps(check)
    def noted(**arguments: object) -> None:
        shown = repr(arguments)
        try:
            check(**arguments)
        except Exception as error:
            failures[type(error)] = shown
            raise

    return noted


def crosshair(module: str) -> Iterator[tuple[str, str]]:
    names = {**vars(importlib.import_module(module))}
    exec(FLOATS, names)
    own = [it for it in names.values() if getattr(it, "__module__", None) == module]
    functions = sum(len(inspect.getmembers(it, inspect.isfunction)) if inspect.isclass(it) else 1 for it in own)
    calls = output_of("crosshair", "cover", f"--per_condition_timeout={SECONDS / max(functions, 1)}", module)
    failures: dict[tuple[str, type], str] = {}
    for call in calls.splitlines():
        run = f"result = {call}; isinstance(result, GeneratorType) and next(result, None)"
        run = f"from types import GeneratorType; {run}"
        with time_limit(1):
            try:
                exec(run, names)
            except Exception as error:
                failures.setdefault((call.partition("(")[0], type(error)), run)
    for (function, _), run in failures.items():
        scope = f"{{**vars(importlib.import_module({module!r}))}}"
        yield function, f"import importlib\n\ndef test_claim():\n    exec({FLOATS + run!r}, {scope})\n"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    for function, code in {"ghostwriter": ghostwriter, "crosshair": crosshair}[sys.argv[1]](sys.argv[2]):
        print(json.dumps({"function": function, "code": code}), flush=True)
