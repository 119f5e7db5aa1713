"""Sets a session's time against what its suite and its model take, and watches a long one.

    overhead.py session PROJECT --out DIR [--wait SECONDS] [--base-url URL]
    overhead.py long --out DIR
    overhead.py start PROJECT --out DIR

PROJECT is a Python repository with pytest in its `.venv`. `--wait` adds a test that only sleeps.
With `--base-url`, the model's answers are recorded in a first session, and take 3 s each in the measured one.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from corpus import copy_of
from endpoints import Recorder, serving
from harness import commit, tw_loop

ITERATIONS = 10
REPLY_SECONDS = 3
MODULES, FUNCTIONS = 50, 10


def suite_seconds(root: Path) -> float:
    started = time.perf_counter()
    subprocess.run([".venv/bin/python", "-m", "pytest", "-q"], cwd=root, check=True, capture_output=True)
    return time.perf_counter() - started


def session(options: argparse.Namespace) -> None:
    root = copy_of(options.project.resolve(), options.out.resolve() / "session")
    if options.wait:
        commit(root, {"tests/test_wait.py": f"import time\n\n\ndef test_wait():\n    time.sleep({options.wait})\n"})
    recorder = Recorder(options.base_url, options.out / "answers")
    with serving(recorder) as url:
        flags = ["--model", options.model, "--base-url", url] if options.base_url else []
        if flags and not recorder.folder.exists():
            tw_loop(options.binary, root, *flags)
        recorder.delay, recorder.requests, recorder.passed_on = REPLY_SECONDS, 0, 0
        # The first run compiles the project's bytecode.
        runs = [suite_seconds(root) for _ in range(3)][1:]
        started = time.perf_counter()
        run = tw_loop(options.binary, root, *flags)
        seconds = time.perf_counter() - started
    if len(run.get("iterations", [])) < ITERATIONS or recorder.passed_on:
        raise SystemExit(f"the session was cut short, or asked something new: {run.get('error') or run['stop']}")
    runs += [suite_seconds(root) for _ in range(3)]
    suite = (ITERATIONS + 1) * statistics.median(runs)
    model = REPLY_SECONDS * recorder.requests
    print(json.dumps({name: round(value, 1) for name, value in run["usage"]["timings"].items()}))
    print(f"session {seconds:.1f} s, suite runs {suite:.1f} s, model {model} s: {seconds / max(suite, model):.2f}")


def own_use(process: int) -> tuple[float, float]:
    """A process's CPU seconds without its children's, and its resident megabytes."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def long(options: argparse.Namespace) -> None:
    root = options.out.resolve() / "long"
    shutil.rmtree(root, ignore_errors=True)
    function = 'def scale_{0}(n):\n    """\n    >>> scale_{0}(3)\n    {1}\n    """\n    return n * {0}\n\n\n'
    module = "".join(function.format(factor, 3 * factor) for factor in range(2, 2 + FUNCTIONS))
    first = "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_one(self):\n        self.assertTrue(1)\n"
    commit(root, {"test_first.py": first, **{f"module_{number}.py": module for number in range(MODULES)}})
    total, use = MODULES * FUNCTIONS, list[tuple[float, float]]()
    command = [options.binary, "--max-iterations", str(total), "--json"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        use += [own_use(child.pid) for line in child.stderr or [] if line.lstrip().startswith("kept ")]
    if child.returncode or len(use) != total:
        raise SystemExit(f"the session made {len(use)} commits of {total}, and exited with {child.returncode}")
    print("| Iterations | tw-loop's own CPU time for each | Its memory |\n|---|---|---|")
    for start in range(0, total, 100):
        (earlier, _), (later, megabytes) = use[start], use[start + 99]
        print(f"| {start + 1} to {start + 100} | {1000 * (later - earlier) / 99:.0f} ms | {megabytes:.0f} MB |")


def start(options: argparse.Namespace) -> None:
    root = copy_of(options.project.resolve(), options.out.resolve() / "start")
    times = []
    for _ in range(20):
        started = time.perf_counter()
        with subprocess.Popen(options.binary, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
            line = child.stdout.readline() if child.stdout else b""
            times.append(time.perf_counter() - started)
            child.terminate()
    print(f"{1000 * statistics.median(times):.0f} ms to {line!r}, the median of {len(times)}")


def main() -> None:
    benchmarks = {"session": session, "long": long, "start": start}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("project", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--binary", default="tw-loop")
    parser.add_argument("--wait", type=float, default=0)
    parser.add_argument("--base-url", default="")
    parser.add_argument("--model", default="scripted")
    options = parser.parse_args()
    benchmarks[options.benchmark](options)


if __name__ == "__main__":
    main()
