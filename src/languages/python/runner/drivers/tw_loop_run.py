"""Runs the job on standard input; or, with --serve, each line's job in a fork.

The serving parent loads the test framework once. It must never hold project code,
or a fork would test that and not what is on disk. For --stay, see tw_loop_resident.py.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib
import json
import os
import sys
import traceback
from typing import Any, NoReturn

import tw_loop_children
from tw_loop_forks import Server
from tw_loop_record import Job, is_projects

_exit = os._exit


def driver(framework: str) -> Any:
    name = "pytest" if framework == "pytest" else "unittest"
    return importlib.import_module(f"tw_loop_{name}")


def run(job: Job) -> None:
    start = os.getcwd()
    framework = driver(job.framework)
    sys.argv = [job.framework]
    measurement = None
    if job.measure is not None:
        from tw_loop_coverage import Measurement

        measurement = Measurement(job, job.measure)
        os.environ["TW_LOOP_FROM_CHECKOUT"] = os.path.join(job.folder, "from-checkout")
    tw_loop_children.follow()
    orderly = framework.run(job)
    os.chdir(start)
    if measurement is not None:
        measurement.finish()
    if orderly:
        job.record("done")


def run_and_exit(job: Job) -> NoReturn:
    """Leaves without waiting for threads that tests left running."""
    try:
        run(job)
    except BaseException:
        traceback.print_exc()
        raise
    finally:
        with contextlib.suppress(BaseException):
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        _exit(0)


def holds_project_code() -> bool:
    modules = list(sys.modules.values())
    return any(is_projects(str(getattr(module, "__dict__", {}).get("__file__"))) for module in modules)


def serve(framework: str) -> None:
    server = Server()
    driver(framework).warm_up()
    if framework == "django":
        importlib.import_module("django.test.runner")
    importlib.import_module("tw_loop_coverage")
    sys.stdout.flush()
    server.lines.readline()
    server.answer("holds project code" if holds_project_code() else "ready")
    for request in server.each_request():
        if server.fork(request):
            run_and_exit(Job(request))


def stay(will_trace: bool) -> None:
    from tw_loop_resident import Resident

    server = Server()
    request = server.lines.readline()
    # Before any tracing, which would slow it.
    driver(json.loads(request)["framework"])
    run_and_exit(Job(request, Resident(server, will_trace)))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
    elif sys.argv[1:2] == ["--stay"]:
        stay(will_trace="--trace" in sys.argv)
    else:
        run_and_exit(Job(sys.stdin.readline()))
