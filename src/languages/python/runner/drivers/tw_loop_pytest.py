"""Runs pytest under the project's own settings, less those that would skew a run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generator

import _pytest.runner
import pytest
import tw_loop_pytest_speed
from tw_loop_record import Job, describe, never_ran

if TYPE_CHECKING:
    from tw_loop_resident import Resident

Wrapper = Generator[None, Any, None]

warm_up = tw_loop_pytest_speed.warm_up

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


def row_of(item: Any) -> str | None:
    return str(item.callspec.id) if hasattr(item, "callspec") else None


def narrowed(items: list[Any], rows: list[tuple[str, list[str], str | None]]) -> list[Any]:
    """Less the other rows of each table that has all of its `rows`."""
    wanted = {(row, file, *name) for file, name, row in rows}
    names = [(row_of(item), file, *name) for item in items for file, name in [identify(item)]]
    tables = {it[1:] for it in wanted} - {it[1:] for it in wanted.difference(names)}
    return [item for item, name in zip(items, names) if name in wanted or name[1:] not in tables]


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
        tw_loop_pytest_speed.SHORTCUTS.close()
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
            options["no_header"] = True
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[Any] | None:
        return [] if self.names and name not in self.names else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        yield
        items[:] = [item for item in items if self.job.wants(*identify(item))]
        if self.job.rows:
            items[:] = narrowed(items, self.job.rows)
        if self.job.reverse:
            items.reverse()

    def pytest_sessionfinish(self) -> None:
        if not self.job.suite:
            tw_loop_pytest_speed.skip_collections()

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
        facts: dict[str, Any] = {"file": file, "name": name, "case": row_of(item)}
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
            if facts["outcome"] == "passed" and not self.job.every_subtest:
                return
            description = report.head_line[len(report.location[2]) :].strip() or "subtest"
            case = f"{facts['case'] or ''} {description}".strip()
            facts = {**facts, "case": self.job.name_subtest(report.nodeid, case)}
        self.job.record("test", **facts)


class Staying:
    """Hands the collected suite to a resident, and runs what comes back."""

    def __init__(self, job: Job, resident: Resident) -> None:
        self.job, self.resident = job, resident

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        session.items[:] = self.resident.choose(self.job, session.items, lambda it: (*identify(it), row_of(it)))
        vars(session.config.option).update(maxfail=int(self.job.fail_fast), tbstyle="no")
        error = (yield).excinfo
        # Takes down the fixtures that a stop at the first failure has left.
        _pytest.runner.pytest_sessionfinish(session)
        self.resident.leave(self.job, not error or isinstance(error[1], session.Failed))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        yield
        self.resident.end_case(self.job, item)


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
    tw_loop_pytest_speed.rewrite_asserts_quickly(recorder.names if job.warm else None)
    plugins: list[object] = [recorder]
    if job.resident:
        plugins.append(Staying(job, job.resident))
        # Each fork empties it. The usual folders would pile up, since no fork ends its session.
        arguments.append(f"--basetemp={job.folder}/tmp")
    status = pytest.main(arguments, plugins=plugins)
    codes = pytest.ExitCode
    orderly = (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED)
    return status in orderly and not recorder.cut_short
