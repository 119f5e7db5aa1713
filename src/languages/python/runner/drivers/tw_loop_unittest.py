"""Runs unittest, alone or inside Django's `manage.py test`."""

from __future__ import annotations

import contextlib
import importlib
import os
import re
import runpy
import sys
import unittest
from typing import Any, Iterator

from tw_loop_record import Job, describe, never_ran


def flatten(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def identify(test: Any) -> tuple[str, list[str]]:
    kind = type(test)
    if kind.__module__ == "doctest":
        return str(test._dt_test.filename), [test.id()]
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    return getattr(test, "tw_loop_file", file), [kind.__name__, test._testMethodName]


def failed_to_load(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def record_failed_import(job: Job, traceback: str) -> None:
    files = re.findall(r'File "(.*)", line', traceback)
    ours = (file for file in files if file.startswith(os.environ["TW_LOOP_TREE"]))
    lines = traceback.splitlines()
    message = "\n".join(lines[-1:] + lines[:-1])
    job.record("broken", file=next(ours, None), message=message)


class Recorder:
    """Listens to whichever result class the project's runner uses."""

    def __init__(self, job: Job, tests: list[Any]) -> None:
        self.job = job
        self.known = [(test.id(), identify(test)) for test in tests]

    def attach(self, result: Any) -> None:
        for method, outcome in [
            ("addSuccess", "passed"),
            ("addError", "failed"),
            ("addFailure", "failed"),
            ("addSubTest", "failed"),
            ("addSkip", "skipped"),
            ("addExpectedFailure", "skipped"),
            ("addUnexpectedSuccess", "skipped"),
        ]:
            setattr(result, method, self.listener(getattr(result, method), outcome))
        resident, stop_test = self.job.resident, result.stopTest

        def end_case(test: Any) -> None:
            stop_test(test)
            if resident:
                resident.end_case(self.job, test)

        result.stopTest = end_case

    def listener(self, method: Any, outcome: str) -> Any:
        def listen(test: Any, *details: Any) -> Any:
            if outcome != "failed":
                self.record(test, outcome, None)
            elif details[-1] is not None:
                subject = details[0] if len(details) == 2 else test
                self.record(subject, outcome, describe(details[-1][1]))
            elif self.job.every_subtest:
                self.record(details[0], "passed", None)
            return method(test, *details)

        return listen

    def record(self, test: Any, outcome: str, error: dict[str, Any] | None) -> None:
        case = None
        if hasattr(test, "_subDescription"):
            case = self.job.name_subtest(test.test_case.id(), test._subDescription())
            test = test.test_case
        if isinstance(test, unittest.TestCase):
            subjects = [identify(test)]
            outcome = "never_ran" if outcome == "passed" and never_ran(test) else outcome
        else:
            # A fixture that tests share, named as in "setUpClass (module.Class)".
            scope = test.id().partition("(")[2].rstrip(")") + "."
            subjects = [named for id_, named in self.known if id_.startswith(scope)]
            outcome = "errored" if error else outcome
        for file, name in subjects:
            self.job.record("test", file=file, name=name, case=case, outcome=outcome, error=error)


def intercept_runner(job: Job) -> list[bool]:
    """Hooks the first suite that runs. The list gains an item once that has ended."""
    runner: Any = unittest.TextTestRunner
    original_run = runner.run
    ended: list[bool] = []

    def run_recorded(self: Any, suite: Any) -> Any:
        runner.run = original_run
        tests = list(flatten(suite))
        for test in filter(failed_to_load, tests):
            record_failed_import(job, str(test._exception).strip())
        tests = [t for t in tests if not failed_to_load(t) and job.wants(*identify(t))]
        if job.reverse and job.framework != "django":
            tests.reverse()
        if job.resident:
            tests = job.resident.choose(job, tests, lambda it: (*identify(it), None))
            self.failfast = job.fail_fast
        result = self._makeResult()
        Recorder(job, tests).attach(result)
        self._makeResult = lambda: result
        original_run(self, unittest.TestSuite(tests))
        if job.resident:
            job.resident.leave(job, is_orderly=True)
        ended.append(True)
        return result

    runner.run = run_recorded
    return ended


def module_name(file: str) -> tuple[str, str]:
    """The folder to import a file from, and its name there."""
    folder, name = os.path.split(os.path.splitext(file)[0])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
        if folder == os.getcwd():
            break
    return folder, name


def load(job: Job, file: str) -> list[Any]:
    folder, name = module_name(file)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if getattr(sys.modules.get(name), "__file__", file) != file:
        del sys.modules[name]  # A test file of the same name, in another folder.
    try:
        module = importlib.import_module(name)
    except unittest.SkipTest:
        return []
    except (Exception, SystemExit) as error:
        job.record_broken(file, error)
        return []
    tests = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(module)))
    for test in tests:
        test.tw_loop_file = file
    return tests


def added_by_packages(job: Job, loaded: list[Any]) -> list[Any]:
    """What the `load_tests` of a package of tests adds to its modules, such as doctests."""
    known = {test.id() for test in loaded}
    added = []
    for folder in sorted({os.path.dirname(file) for file in job.files}):
        file = os.path.join(folder, "__init__.py")
        top, name = module_name(file)
        package = sys.modules.get(name.rpartition(".")[0])
        if getattr(package, "__file__", None) == file and hasattr(package, "load_tests"):
            for test in flatten(unittest.TestLoader().discover(folder, top_level_dir=top)):
                if test.id() not in known:
                    known.add(test.id())
                    added.append(test)
    return added


def run_django(job: Job) -> None:
    paths = (os.path.splitext(os.path.relpath(file))[0] for file in job.files)
    labels = [] if job.suite else [path.replace(os.sep, ".") for path in paths]
    sys.argv = ["manage.py", "test", "--noinput", *labels]
    sys.argv += ["--failfast"] * job.fail_fast + ["--reverse"] * job.reverse
    os.environ["DJANGO_TEST_PROCESSES"] = "1"
    with contextlib.suppress(SystemExit):  # The records say how the tests ended.
        runpy.run_path(os.path.abspath("manage.py"), run_name="__main__")


def warm_up() -> None:
    importlib.import_module("unittest.mock")


def run(job: Job) -> bool:
    """Whether the suite came to an orderly end."""
    ended = intercept_runner(job)
    if job.framework == "django":
        run_django(job)
    else:
        tests = [test for file in job.files for test in load(job, file)]
        tests += added_by_packages(job, tests) if job.suite else []
        runner = unittest.TextTestRunner(failfast=job.fail_fast, warnings="default")
        runner.run(unittest.TestSuite(tests))
    return bool(ended)
