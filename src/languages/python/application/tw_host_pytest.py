"""pytest as the host, with the project's settings, plug-ins and fixtures."""

from __future__ import annotations

import pathlib
import sys
from collections.abc import Callable, Generator
from typing import Any

import pytest
from tw_host import CLASS, TEST, Host, close_server_connections, headline
from tw_loop_pytest import NEUTRAL_OPTIONS


class Pytest(Host):
    session: Any
    # The node of the folder that the tests are in.
    parent: Any
    # What a test's end leaves set up.
    kept: Any = None
    failure = ""

    def enter(self, work: Callable[[], None]) -> None:
        self.work = work
        with self.file("start", f"{self.existing}\n\ndef {TEST}(): pass\n") as path:
            pytest.main([path, "--assert=plain", "--tb=no", "--capture=sys"], plugins=[self])
        if self.failure:
            raise RuntimeError(self.failure)

    def execute(self, text: str) -> str:
        with self.file("case", text) as path:
            module = pytest.Module.from_parent(self.parent, path=pathlib.Path(path))
            items = [it for it in self.session.genitems(module) if it.name.startswith(TEST)]
            # A fixture with parameters gives a test for each. One of them will do.
            items = list({it.name.partition("[")[0]: it for it in items}.values())
            for item, following in zip(items, [*items[1:], self.kept]):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self.failure

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        early_config.known_args_namespace.cov_source = []
        outcome = yield
        if outcome.excinfo:
            self.failure = headline(outcome.excinfo[1].__cause__ or outcome.excinfo[1])

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        options = vars(config.option)
        options.update({name: value for name, value in NEUTRAL_OPTIONS.items() if name in options}, reruns=0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[Any] | None:
        return None if name.startswith(TEST) or name == CLASS else []

    def pytest_exception_interact(self, call: Any) -> None:
        error = call.excinfo.value
        self.failure = self.failure or headline(
            error.__cause__ if call.when == "collect" and error.__cause__ else error
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        for start in [it for it in session.items if it.name == TEST][:1]:
            self.session, self.parent = session, start.parent.parent
            if "pytest_django" in sys.modules and "django.db" in sys.modules:
                self.make_django_databases(start)
            if not self.failure:
                self.work()
        return True

    def make_django_databases(self, start: Any) -> None:
        """Once, and not in each fork."""
        self.kept = self.parent
        start.add_marker("django_db")
        start.ihook.pytest_runtest_protocol(item=start, nextitem=self.kept)
        close_server_connections()
