"""Runs pytest under the project's own settings, less those that would skew a run."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from typing import Any, Generator

import pytest
import tw_loop_cache
from tw_loop_record import Job, describe, never_ran

Wrapper = Generator[None, Any, None]

# What a warm parent has put in place for pytest's start. It is undone before project code loads.
SHORTCUTS = contextlib.ExitStack()

# Each would hide tests, wait for a person, or move them out of sight of coverage.
NEUTRAL_OPTIONS = {
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "lf": False,
    "stepwise": False,
    "testmon": False,
    "usepdb": False,
    "trace": False,
    "forked": False,
}


def identify(item: Any) -> tuple[str, list[str]]:
    chain = item.listchain()
    files = [n for n, node in enumerate(chain) if isinstance(node, pytest.File)]
    scopes = chain[files[-1] + 1 : -1] if files else []
    name = [scope.name for scope in scopes if scope.name != "()"]
    return path_of(item), [*name, getattr(item, "originalname", None) or item.name]


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class Recorder:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.cut_short = False
        self.names = {part for _, name in job.tests or [] for part in name}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        # pytest-cov starts here if it is given a source, and would displace our tracer.
        early_config.known_args_namespace.cov_source = []
        SHORTCUTS.close()
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            self.job.record_broken(None, error.__cause__ or error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        options = vars(config.option)
        options.update({k: v for k, v in NEUTRAL_OPTIONS.items() if k in options})
        options["maxfail"] = int(self.job.fail_fast)
        if options.get("randomly_seed") == "default":
            options["randomly_seed"] = self.job.variation
        if not self.job.suite:
            # Tracebacks are slow to draw, and the records hold what is needed.
            options["tbstyle"] = "no"
            options["reruns"] = 0
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[Any] | None:
        return [] if self.names and name not in self.names else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        items[:] = [item for item in items if self.job.wants(*identify(item))]
        if self.job.reverse:
            items.reverse()

    def pytest_keyboard_interrupt(self) -> None:
        self.cut_short = True  # As by pytest.exit(), whatever status that names.

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
            self.job.record_broken(path_of(node), (wrapped and error.__cause__) or error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        report = (yield).get_result()
        file, name = identify(item)
        facts: dict[str, Any] = {"file": file, "name": name}
        if hasattr(item, "callspec"):
            facts["case"] = item.callspec.id
        expected_to_fail = hasattr(report, "wasxfail") or (
            report.failed and call.excinfo is None and "XPASS" in str(report.longrepr)
        )
        if report.skipped or expected_to_fail:
            facts["outcome"] = "skipped"
        elif report.failed:
            error = call.excinfo.value if call.excinfo else Exception(report.longrepr)
            facts["error"] = describe(error)
            facts["outcome"] = "failed" if call.when == "call" else "errored"
        elif call.when != "call":
            return
        elif never_ran(getattr(item, "_testcase", None)):
            facts["outcome"] = "never_ran"
        else:
            facts["outcome"] = "passed"
        report.tw_loop = facts

    def pytest_runtest_logreport(self, report: Any) -> None:
        facts = getattr(report, "tw_loop", None)
        if facts is None or (report.outcome == "rerun" and self.job.suite):
            return
        if hasattr(report, "_sub_test_description") or hasattr(report, "context"):
            if facts["outcome"] == "passed":
                return
            facts = {**facts, "case": report.head_line.partition(" ")[2] or "subtest"}
        self.job.record("test", **facts)


def cache_rewritten_asserts() -> None:
    """pytest's own cache goes by file times, and lies in folders that we keep clean."""
    from _pytest.assertion import rewrite as module

    rewrite: Any = module
    original = getattr(rewrite, "_rewrite_test", None)
    if original is None:
        return

    def cached(path: Any, config: Any) -> tuple[os.stat_result, Any]:
        hooked = config.getini("enable_assertion_pass_hook")
        subject = f"pytest {pytest.__version__} {hooked} {path}"
        with open(path, "rb") as file:
            source = file.read()
        code = tw_loop_cache.remember(subject, source, lambda: original(path, config)[1])
        return os.stat(path), code

    rewrite._rewrite_test = cached


def warm_up() -> None:
    """Loads the plugins, by collecting a folder that holds nothing."""
    settings = os.environ.pop("DJANGO_SETTINGS_MODULE", None)
    with tempfile.TemporaryDirectory() as empty:
        # TOML has a parser to load, too.
        config = os.path.join(empty, "pyproject.toml")
        with open(config, "w", encoding="utf-8") as file:
            file.write("[tool.pytest.ini_options]\n")
        pytest.main(["--collect-only", "-qq", "-c", config, "--rootdir", empty, empty])
    if settings is not None:
        os.environ["DJANGO_SETTINGS_MODULE"] = settings
    make_config_ahead()
    find_plugins_ahead()


def replace_at_start(module: Any, name: str, replacement: Any) -> None:
    SHORTCUTS.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, replacement)


def make_config_ahead() -> None:
    """Registering pytest's own plugins takes a quarter of a short run, and is the same each time."""
    import _pytest.config

    config: Any = _pytest.config.get_config([], None)
    if not hasattr(config, "invocation_params"):
        return

    def ready_config(args: Any, plugins: Any, **_: Any) -> Any:
        usual = config.invocation_params
        config.invocation_params = type(usual)(args=args, plugins=plugins, dir=usual.dir)
        return config

    replace_at_start(_pytest.config, "get_config", ready_config)


def find_plugins_ahead() -> None:
    """pytest reads the metadata of every installed package, twice, to find the few with a plugin."""
    metadata: Any = sys.modules.get("importlib.metadata")
    if metadata is None:
        return
    usual = metadata.distributions

    def plugins_in(folder: str) -> list[Any]:
        return [it for it in usual(path=[folder]) if any(point.group == "pytest11" for point in it.entry_points)]

    known = {folder: plugins_in(folder) for folder in sys.path if folder.endswith("-packages")}

    def with_plugins(**query: Any) -> Any:
        if query:
            return usual(**query)
        return [it for folder in sys.path for it in (known[folder] if folder in known else plugins_in(folder))]

    replace_at_start(metadata, "distributions", with_plugins)


def run(job: Job) -> bool:
    """Whether pytest came to an orderly end."""
    arguments = [
        "--continue-on-collection-errors",
        "--color=no",
        "--tb=short",
        # Where warnings are errors, this one would end a project that has no tests yet.
        *("-W", "ignore:No files were found in testpaths"),
        *("-o", f"cache_dir={job.folder}/cache"),
        *(f"--ignore={folder}" for folder in job.ignore),
        *([] if job.suite else job.files),
    ]
    recorder = Recorder(job)
    status = pytest.main(arguments, plugins=[recorder])
    codes = pytest.ExitCode
    orderly = (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED)
    return status in orderly and not recorder.cut_short


cache_rewritten_asserts()
