"""Runs the job on standard input; or, with --serve, each line's job in a fork.

The serving parent loads the test framework once. It must never hold project code,
or a fork would test that and not what is on disk.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import json
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

import tw_loop_children
from tw_loop_record import Job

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


def run_and_exit(request: str) -> NoReturn:
    """Leaves without waiting for threads that tests left running."""
    try:
        run(Job(request))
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
    tree = os.environ["TW_LOOP_TREE"]
    modules = list(sys.modules.values())
    files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in modules)
    return any(file.startswith(tree) and "-packages" not in file for file in files)


def run_in_fork(request: str, channels: list[int]) -> None:
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for channel in channels:
            os.close(channel)
        log = os.path.join(json.loads(request)["folder"], "output")
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(output, 1)
        os.dup2(output, 2)
        importlib.invalidate_caches()
        run_and_exit(request)

    def kill_group() -> None:
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)

    def terminate(*_: object) -> None:
        kill_group()
        _exit(1)

    signal.signal(signal.SIGTERM, terminate)
    os.waitpid(child, 0)
    kill_group()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def serve(framework: str) -> None:
    requests, answers = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    driver(framework).warm_up()
    if framework == "django":
        importlib.import_module("django.test.runner")
    importlib.import_module("tw_loop_coverage")
    sys.stdout.flush()
    usable = not holds_project_code()
    # Collections in a fork would otherwise visit, and so copy, every page.
    getattr(gc, "freeze", gc.collect)()
    with open(requests, encoding="utf-8") as lines:
        lines.readline()
        os.write(answers, b"ready\n" if usable else b"holds project code\n")
        for request in lines:
            run_in_fork(request, [requests, answers])
            os.write(answers, b"ended\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
    else:
        run_and_exit(sys.stdin.readline())
