"""Runs a test's text inside the project's own runner, each time in a fork, so that no run affects the next."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import os
import pickle
import runpy
import signal
import sys
import traceback
import types
import unittest
from collections.abc import Callable, Iterator
from typing import Any

import tw_haste
from tw_loop_unittest import module_name

TEST = "test_tw_loop"
# Under a name of its own, it can derive from the class that the test will join.
CLASS = "TestTwLoop"
SECONDS = 60


def headline(error: BaseException) -> str:
    """The rest goes to the log."""
    traceback.print_exception(type(error), error, error.__traceback__, limit=-6, file=sys.__stderr__)
    return f"{type(error).__name__}: {error}".strip().splitlines()[0][:200]


def reseed() -> None:
    """Every fork would otherwise draw the same made-up values, and they would pass for steady."""
    for module, generator in (("faker.generator", "random"), ("factory.random", "randgen")):
        if module in sys.modules:
            getattr(sys.modules[module], generator).seed()


class Host:
    """`existing` is the text of the test file at `home`, which every run can use."""

    def __init__(self, home: str, existing: str, root: str) -> None:
        self.folder = os.path.dirname(home)
        self.existing = existing
        self.root = root

    def enter(self, work: Callable[[], None]) -> None:
        """Does the `work` once the runner has loaded its settings and made its test databases."""
        raise NotImplementedError

    def execute(self, text: str) -> str:
        """Runs the tests whose names start with `TEST`, and gives the first failure."""
        raise NotImplementedError

    def run(self, text: str, watcher: Any) -> tuple[Any, str]:
        """Gives the `watcher`'s report, or None, and the failure. The text knows the watcher as `tw_loop`."""
        reader, writer = os.pipe()
        tw_haste.before_fork()
        child = os.fork()
        if child == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(SECONDS)
                vars(builtins)["tw_loop"] = watcher
                known = set(sys.modules)
                reseed()
                tw_haste.in_fork()
                watcher.start()
                failure = self.execute(f"{self.existing}\n\n{text}")
                with os.fdopen(writer, "wb") as pipe:
                    pickle.dump((watcher.report(), failure, self.libraries(known)), pipe)
            finally:
                os._exit(0)
        os.close(writer)
        try:
            with os.fdopen(reader, "rb") as answers:
                report, failure, libraries = pickle.load(answers)
        except (EOFError, pickle.UnpicklingError):
            return None, f"the process ended, or took over {SECONDS} seconds"
        finally:
            os.waitpid(child, 0)
        # Each fork would otherwise import them again.
        for name in libraries:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        return report, failure

    def libraries(self, known: set[str]) -> list[str]:
        files = {name: str(getattr(it, "__file__", "")) for name, it in list(sys.modules.items()) if name not in known}
        return [name for name, file in files.items() if "/lib/python" in file]

    @contextlib.contextmanager
    def file(self, name: str, text: str) -> Iterator[str]:
        path = os.path.join(self.folder, f"{TEST}_{name}.py")
        os.makedirs(self.folder, exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        importlib.invalidate_caches()
        try:
            yield path
        finally:
            os.remove(path)


class Unittest(Host):
    def enter(self, work: Callable[[], None]) -> None:
        self.load(self.existing)
        work()

    def load(self, text: str) -> types.ModuleType:
        path = os.path.join(self.folder, f"{TEST}_case.py")
        folder, name = module_name(path)
        if folder not in sys.path:
            sys.path.insert(0, folder)
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__, module.__package__ = path, name.rpartition(".")[0]
        exec(compile(text, path, "exec"), vars(module))
        return module

    def execute(self, text: str) -> str:
        try:
            case = getattr(self.load(text), CLASS)
        except BaseException as error:
            return headline(error)
        result = Failures()
        unittest.TestSuite(case(name) for name in sorted(vars(case)) if name.startswith(TEST)).run(result)
        return result.first


class Failures(unittest.TestResult):
    first = ""

    def addError(self, test: Any, err: Any) -> None:
        self.first = self.first or headline(err[1])

    addFailure = addError


def close_server_connections() -> None:
    """A fork cannot share one. A database in memory is copied with it."""
    for connection in importlib.import_module("django.db").connections.all():
        if connection.vendor != "sqlite":
            connection.close()


class Django(Unittest):
    def enter(self, work: Callable[[], None]) -> None:
        def run(_: Any, suite: Any) -> unittest.TestResult:
            close_server_connections()
            work()
            return unittest.TestResult()

        runner: Any = unittest.TextTestRunner
        runner.run = run
        text = f"import django.test\n\nclass Start(django.test.TestCase):\n    def {TEST}(self): pass\n"
        with self.file("start", text) as path, contextlib.suppress(SystemExit):
            label = os.path.splitext(os.path.relpath(path))[0].replace(os.sep, ".")
            sys.argv = ["manage.py", "test", "--noinput", label]
            os.environ["DJANGO_TEST_PROCESSES"] = "1"
            runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")
