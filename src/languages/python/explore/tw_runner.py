"""Starts the project's test runner, and takes over where it would run the tests."""

from __future__ import annotations

import contextlib
import importlib
import os
import runpy
import sys
import tempfile
import unittest
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import tw_loop_unittest

if TYPE_CHECKING:
    # Runs the module's tests, and yields after each.
    Tests = Callable[[], Iterator[object]]
    Work = Callable[[Tests], NoReturn]

# Those that the runner applies to each test.
warning_filters: list[str] = []


def forbids_warnings() -> bool:
    return any(it.startswith("error") for it in (*warning_filters, *(it[0] for it in warnings.filters)))


def enter(runner: str, tests: str, work: Work) -> NoReturn:
    """Calls `work` with all loaded that the runner loads for the file `tests`, which may not exist yet."""
    # The set-up may need a service, which a worker never gets. The module may load without it.
    with contextlib.suppress(Exception, SystemExit):
        {"pytest": under_pytest, "manage.py test": under_django}.get(runner, under_unittest)(tests, work)
    work(lambda: iter(()))


def under_pytest(tests: str, work: Work) -> None:
    import pytest
    from tw_loop_pytest import NEUTRAL_OPTIONS

    class Takeover:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
            early_config.known_args_namespace.cov_source = []
            yield

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
            options = vars(config.option)
            options.update({name: it for name, it in NEUTRAL_OPTIONS.items() if name in options})
            yield

        @pytest.hookimpl(tryfirst=True)
        def pytest_collection(self) -> bool | None:
            return None if os.path.exists(tests) else True

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: Any) -> None:
            run, items = session.config.hook.pytest_runtest_protocol, session.items
            marks = (it for item in items[:1] for it in item.iter_markers("filterwarnings"))
            warning_filters.extend(it for mark in marks for it in mark.args)
            warning_filters.extend(session.config.getini("filterwarnings"))
            warning_filters.extend(session.config.getoption("pythonwarnings", None) or ())
            work(lambda: (run(item=it, nextitem=after) for it, after in zip(items, [*items[1:], None])))

    nearest = tests
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    # Rewritten assertions would load conftest.py past the watch on imports.
    options = ["--assert=plain", "--capture=no", "--tb=no", "-qq", "-o", f"cache_dir={tempfile.gettempdir()}/cache"]
    pytest.main([*options, nearest], plugins=[Takeover()])


def under_django(tests: str, work: Work) -> None:
    command = importlib.import_module("django.core.management.commands.test").Command
    command.handle = lambda *_, **__: under_unittest(tests, work)
    sys.argv = ["manage.py", "test", "--noinput"]
    runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")


def under_unittest(tests: str, work: Work) -> None:
    folder, name = tw_loop_unittest.module_name(tests)
    sys.path.insert(0, folder)
    module = importlib.import_module(name if os.path.exists(tests) else name.rpartition(".")[0])
    found = tw_loop_unittest.flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
    work(lambda: (unittest.TestSuite([it]).run(unittest.TestResult()) for it in found))
